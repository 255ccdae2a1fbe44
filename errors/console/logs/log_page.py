"""One log's page, its payload as a file, and its request revealed."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from errors.base.core.extensions import ExtensionPoint
from errors.base.core.problems import NotFound
from errors.base.core.text import clean
from errors.base.web.pages import PageRequest, page, render_page
from errors.console.logs import bodies, reading
from errors.console.logs.records import headers_of
from errors.console.logs.traces import trace_view
from errors.ingest.sources.sentry.trail import trail_in
from errors.ingest.task_messages import TASK
from errors.logs import originals
from errors.logs.models import ErrorLog, Source, WorkState
from errors.registry.taxonomy import Taxonomy

HEADLINE_LENGTH = 300
MAX_HEADERS = 200
VALUE_LENGTH = 8192
MIN_SHOWN_DELAY = timedelta(minutes=5)

# Where replay adds to the page. Each gives HTML.
LOG_PANELS: ExtensionPoint[Callable[[PageRequest, ErrorLog], str]] = ExtensionPoint("panels of a log's page")


@page(reading.LOGS.view)
def log_detail(request: PageRequest, log_id: int) -> HttpResponse:
    log = reading.one_log(request.actor, log_id)
    return _render(request, log, request_view(log, headers_of(log), log.payload))


@page(reading.LOGS.view)
def log_payload(request: PageRequest, log_id: int) -> HttpResponse:
    log = reading.one_log(request.actor, log_id)
    if log.payload is None:
        raise NotFound(_("The request body was not captured."))
    return _download(bytes(log.payload), f"log-{log.id}-payload.bin")


@page(reading.ORIGINALS.view)
def log_reveal(request: PageRequest, log_id: int) -> HttpResponse:
    log = reading.one_log(request.actor, log_id)
    # Actions on the revealed page come back to its address.
    if request.method != "POST":
        return redirect("log", log.id)
    original = reading.reveal(request.actor, log, reason=request.POST.get("reason", ""))
    if "download" in request.POST:
        return _download(original.body, f"log-{log.id}-original.bin")
    return _render(request, log, request_view(original, original.headers, original.body), revealed=True)


def _download(content: bytes, name: str) -> HttpResponse:
    """The sender chose these bytes, so no browser may render them."""
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return HttpResponse(content, "application/octet-stream", headers=headers)


def request_view(
    source: ErrorLog | originals.Original, headers: dict[str, str], body: bytes | memoryview | None
) -> dict[str, Any]:
    return {
        **{name: clean(getattr(source, name), VALUE_LENGTH) for name in originals.TEXT_FIELDS},
        "headers": [(clean(name, 200), clean(value, VALUE_LENGTH)) for name, value in headers.items()][
            :MAX_HEADERS
        ],
        "body": None if body is None else bodies.body_view(bytes(body), source.content_type),
    }


def _why_no_dialog(log: ErrorLog, status_of_code: int | None) -> str:
    if log.replay_id:
        return _("A replay made this request, so no user saw the failure.")
    if log.source == Source.KAFKA or log.method == TASK:
        return _("This failed in the background, so no user saw it.")
    # A code may be registered with a 200, as GraphQL's are.
    if log.http_status and log.http_status < 400 and log.http_status != status_of_code:
        return _("The service answered %(status)s, so the app showed no error.") % {"status": log.http_status}
    if log.work_state == WorkState.ANSWERED:
        return _("The service had already answered with success, so the app showed no error.")
    return ""


def _render(
    request: PageRequest, log: ErrorLog, sent: dict[str, Any], *, revealed: bool = False
) -> HttpResponse:
    application = request.actor.application
    taxonomy = Taxonomy.of(application)
    code = taxonomy.content.codes.get(log.error_code)
    domain, layer = taxonomy.domain(log.error_code), taxonomy.layer(log.error_code)
    headline = clean(log.message.strip().partition("\n")[0], HEADLINE_LENGTH)
    languages = application.languages
    trail = trail_in(log.extra)
    return render_page(
        request,
        "console/log.html",
        title=f"#{log.id}",
        parent=(_("Logs"), reverse("logs")),
        log=log,
        sent=sent,
        revealed=revealed,
        headline=headline or log.exception_class or log.error_code,
        message=None if headline == log.message.strip() else bodies.shown(log.message),
        trace=trace_view(log.stack_trace),
        trail=trail,
        extra=trail.rest and (bodies.structured_json(trail.rest) or bodies.shown(trail.rest.decode())),
        show_delay=log.received_at - log.timestamp > MIN_SHOWN_DELAY,
        code=code,
        why_no_dialog=_why_no_dialog(log, code.http_status if code else None),
        runbook_is_link=code
        and code.runbook.startswith(("https://", "http://"))
        and len(code.runbook.split()) == 1,
        owner=taxonomy.team(log.error_code),
        domain=domain is not None and taxonomy.domain_name(domain),
        layer=layer is not None and taxonomy.layer_name(layer),
        phone_languages=sorted(languages, key=lambda language: language != get_language())[:4],
        panels=[SafeString(panel(request, log)) for panel in LOG_PANELS],
    )
