"""The registry in the admin."""
