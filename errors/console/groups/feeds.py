from errors.logs.feeds import Feed

TRIAGE_FEED = Feed("triage", expires=True)
