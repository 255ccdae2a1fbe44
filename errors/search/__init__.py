"""Finds logs: filters, the search language and its index."""
