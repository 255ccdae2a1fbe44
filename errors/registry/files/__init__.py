"""The registry as files: reading JSON and CSV, and everything that is generated from a release."""
