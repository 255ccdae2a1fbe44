"""Business metrics: what failures cost."""
