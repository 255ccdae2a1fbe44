"""Reads a line as a logger wrote it, or as a shipper wrapped it, into the members of a record."""
