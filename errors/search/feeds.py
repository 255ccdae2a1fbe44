from errors.logs.feeds import Feed

SEARCH_FEED = Feed("search", expires=True)
