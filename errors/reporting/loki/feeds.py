from errors.logs.feeds import Feed

LOKI = Feed("loki", expires=True)
