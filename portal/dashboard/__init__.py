"""The first page: what is failing, and what needs a person."""
