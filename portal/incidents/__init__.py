"""The report that ends an incident: its times, whom it hit, what became of their work, and the cost."""
