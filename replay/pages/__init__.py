"""The custom admin pages: a job with its preview, an operation, and the editor."""
