"""Knows nothing of errors: JSON as bytes, masking, encryption, scheduling, access, admin and API bases."""
