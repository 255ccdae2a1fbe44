"""The local stack behind `errata up`: private servers, the roles, and their supervision."""
