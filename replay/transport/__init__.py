"""Sends one saved request to its service and says what happened. Knows nothing of Django or the database."""
