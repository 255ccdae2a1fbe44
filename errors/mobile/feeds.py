from errors.logs.feeds import Feed

MOBILE_FEED = Feed("mobile")

FEEDS = [MOBILE_FEED]
