"""Encryption under keys that are not in the database."""
