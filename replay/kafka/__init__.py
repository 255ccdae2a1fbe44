"""Dead letters and their re-drive. Only the modules that talk to a broker need the `kafka` extra."""
