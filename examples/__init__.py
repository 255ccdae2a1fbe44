"""Services that show the SDKs in use."""
