"""The web application: each package's `fast` routes first, then Django in a pool of threads."""

from django.core.wsgi import get_wsgi_application

django_application = get_wsgi_application()

from errors.core.contributions import contributed_items  # noqa: E402
from errors.web.fast import FastRouter  # noqa: E402
from portal.bridge import WsgiBridge  # noqa: E402

application = FastRouter(contributed_items("urls", "fast"), otherwise=WsgiBridge(django_application))
