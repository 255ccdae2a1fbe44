from errors.logs.feeds import Feed

MOBILE_FEED = Feed("mobile", expires=True)
