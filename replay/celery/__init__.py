"""Sends failed Celery tasks back to their service's own broker."""
