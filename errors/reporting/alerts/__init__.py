"""Tells people when something needs them."""
