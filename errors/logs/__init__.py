"""Where logs are kept: the partitioned table, its groups and roll-ups, and what became of each log."""
