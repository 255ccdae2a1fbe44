"""A small shop goes through outages, and replay is judged by the shop's own database."""
