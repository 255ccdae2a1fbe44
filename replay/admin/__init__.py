"""Importing these registers them."""

from replay.admin import jobs, operations, targets

__all__ = ["jobs", "operations", "targets"]
