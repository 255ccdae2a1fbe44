"""A Django app of your own inside the portal. See docs/how-to/extend-the-admin.md."""
