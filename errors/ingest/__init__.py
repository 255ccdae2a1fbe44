"""The one way in. Every road parses, masks, deduplicates and quarantines through this package."""
