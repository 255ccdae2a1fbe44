"""Periodic work. PostgreSQL knows what is due; Redis only carries the wake-up."""
