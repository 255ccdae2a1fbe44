"""Jobs, from the preview to the report."""
