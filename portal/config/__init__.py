"""An application's settings as one document, to keep in git."""
