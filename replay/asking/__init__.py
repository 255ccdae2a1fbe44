"""Settles operations in doubt by asking their service whether they were applied."""
