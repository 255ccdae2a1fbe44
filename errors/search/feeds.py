from errors.logs.feeds import Feed

SEARCH_FEED = Feed("search")
FEEDS = [SEARCH_FEED]
