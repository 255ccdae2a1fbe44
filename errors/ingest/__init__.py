"""The ingest pipeline. Every source parses, masks, deduplicates and quarantines through this package."""
