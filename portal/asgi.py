"""The web application: the ASGI front first, then Django in a pool of threads."""

import os

from django.core.wsgi import get_wsgi_application

django_application = get_wsgi_application()

from errors.base.web.fast import FastRouter  # noqa: E402
from errors.registry.front import front  # noqa: E402
from portal.bridge import WsgiBridge  # noqa: E402
from portal.urls import FAST  # noqa: E402

# So that a process that has had no request yet holds every directory when PostgreSQL goes down.
os.register_at_fork(after_in_child=front.start)

application = FastRouter(FAST, otherwise=WsgiBridge(django_application))
