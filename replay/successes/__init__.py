"""What services say later succeeded, and how far their reports are complete."""
