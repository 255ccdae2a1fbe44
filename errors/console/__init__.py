"""Pages and API for logs, groups and the timeline."""
