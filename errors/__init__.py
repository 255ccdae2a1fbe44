"""Applications, the code registry, and the logs."""
