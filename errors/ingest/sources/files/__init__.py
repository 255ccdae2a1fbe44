"""Imports NDJSON, JSON and CSV files, from the command line or an upload."""
