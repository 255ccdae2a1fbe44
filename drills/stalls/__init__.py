"""The largest legal requests and a burst, while small requests and a replay are timed."""
