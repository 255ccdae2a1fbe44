"""Sends one saved request to its service and says what happened. Knows nothing of the database."""
