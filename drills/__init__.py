"""Breaks a real, throwaway Errata under load, and checks its promises. See docs/design/faults.md."""
