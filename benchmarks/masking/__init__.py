"""How well and how fast secrets are masked. It needs no services."""
