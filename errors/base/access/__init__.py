"""Applications, and who may do what in them: roles, keys, people and the audit log."""
