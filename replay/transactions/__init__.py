"""Every change to an operation, item or job: under one lock, and with the counts that follow from it."""
