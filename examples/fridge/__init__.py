"""A service with a switchable bug, and a phone that talks to it."""
