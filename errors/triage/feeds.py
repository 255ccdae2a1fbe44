from errors.logs.feeds import Feed

TRIAGE_FEED = Feed("triage", expires=True)

FEEDS = [TRIAGE_FEED]
