"""The log list, the log page and exports, as pages and API."""
