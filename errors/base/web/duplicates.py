"""Makes a form that is posted twice act once.

Django masks the CSRF token anew for each page, so two equal posts come from one showing of one form. The
second waits for the first and repeats its redirect. Any other answer (a refused form, a download, a crash)
is not remembered, and the second post then runs as usual.
"""

import time
from contextlib import suppress
from typing import Any

from django import db
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from errors.base.core.problems import Conflict
from errors.base.web import stash
from errors.base.web.responses import is_page, respond
from errors.base.web.scope import viewer

MAX_WAIT_SECONDS = 20
POLL_SECONDS = 0.05
RUNNING = ""


class DuplicatePosts(MiddlewareMixin):
    """Goes above SessionMiddleware, so that the first post's message is saved before the second ends."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if request.method != "POST" or not is_page(request) or "csrfmiddlewaretoken" not in request.POST:
            return None
        actor = viewer(request)
        if actor is None:
            return None
        files = [(field, file.name, file.size) for field, sent in request.FILES.lists() for file in sent]
        name = ascii((request.user.pk, request.get_full_path(), list(request.POST.lists()), files))
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while not stash.add(actor.application, name, RUNNING):
            if location := stash.get(name):
                return HttpResponseRedirect(location)
            if time.monotonic() > deadline:
                # The first is slow, or its process died. The page that shows this has a new token.
                unknown = _("This form was already sent. Check whether it took effect before you repeat it.")
                return respond(request, Conflict(unknown))
            time.sleep(POLL_SECONDS)
        request.META["errata.post"] = name
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if name := request.META.get("errata.post"):
            # The person must get the answer even if the database has just gone.
            with suppress(db.Error):
                if isinstance(response, HttpResponseRedirect):
                    stash.replace(name, response.url)
                else:
                    stash.delete(name)
        return response
