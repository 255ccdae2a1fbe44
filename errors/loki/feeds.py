from django.conf import settings

from errors.logs.feeds import Feed

LOKI = Feed("loki", expires=True)

FEEDS = [LOKI] if settings.LOKI_URL else []
