"""The cards of the Sources page: one for each way to send logs."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from errors.base.access.actors import Actor
from errors.base.access.models import Application
from errors.base.access.roles import ADMINS_ONLY
from errors.base.core.extensions import ExtensionPoint
from errors.ingest.sources.inbox.setup import inbox_of

ACCESS = ADMINS_ONLY

_HTTP = """\
curl {url}/api/v1/error-logs \\
  -H 'Authorization: Bearer KEY' \\
  -d '{{"service_name": "orders", "message": "It works"}}'"""
_VECTOR = """\
sinks:
  errata:
    type: http
    inputs: [containers]
    uri: {url}/api/v1/error-logs
    auth: {{strategy: bearer, token: KEY}}
    encoding: {{codec: json}}"""
_FLUENT_BIT = """\
[OUTPUT]
    Name         http
    Match        *
    Host         {host}
    Port         {port}
    tls          {tls}
    URI          /api/v1/error-logs
    Format       json
    Header       Authorization Bearer KEY
    Retry_Limit  no_limits"""
_OTLP = """\
OTEL_EXPORTER_OTLP_ENDPOINT={url}
OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf
OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20KEY
OTEL_METRICS_EXPORTER=none"""
_INSERT = """\
INSERT INTO fact_error_logs (
  service_name, message, request_context, raw_payload
) VALUES ($1, $2, $3, $4)"""


@dataclass(frozen=True, kw_only=True)
class SourceCard:
    name: str
    order: int
    # A Material Symbols name.
    icon: str
    title: str
    summary: str
    # What to paste, with KEY where a key goes.
    snippet: str
    status: str = ""
    tone: str = "muted"
    # The page that sets it up, and its button.
    url_name: str
    action: str


SOURCE_CARDS: ExtensionPoint[Callable[[Actor], SourceCard]] = ExtensionPoint("cards of the Sources page")


def source_cards(actor: Actor) -> list[SourceCard]:
    actor.require(ACCESS.view)
    return sorted((describe(actor) for describe in SOURCE_CARDS), key=lambda card: card.order)


def _keyed(name: str, order: int, icon: str, title: str, summary: str, snippet: str) -> SourceCard:
    action = _("New key")
    return SourceCard(
        name=name,
        order=order,
        icon=icon,
        title=title,
        summary=summary,
        snippet=snippet,
        url_name="admin:access_apikey_add",
        action=action,
    )


def http(actor: Actor) -> SourceCard:
    summary = _("Post one record, an array or NDJSON with an ingest key. The Python SDK does this for you.")
    return _keyed("http", 10, "http", "HTTP", summary, _HTTP.format(url=settings.PUBLIC_URL))


def sentry(actor: Actor) -> SourceCard:
    address = urlsplit(settings.PUBLIC_URL)
    summary = _(
        "Change only the DSN: an ingest key on servers, a mobile key in apps and browsers. "
        "These SDKs alter request bodies, so theirs are shown but not replayed."
    )
    dsn = f"{address.scheme}://KEY@{address.netloc}{address.path}/{actor.application.pk}"
    return _keyed("sentry", 50, "bug_report", _("Sentry SDK"), summary, f"SENTRY_DSN={dsn}")


def otlp(actor: Actor) -> SourceCard:
    summary = _("Export logs and traces over OTLP/HTTP. Error logs and spans with an exception become logs.")
    return _keyed("otlp", 55, "hub", "OpenTelemetry", summary, _OTLP.format(url=settings.PUBLIC_URL))


def vector(actor: Actor) -> SourceCard:
    return _keyed(
        "vector", 60, "conveyor_belt", "Vector", _shipper_summary(), _VECTOR.format(url=settings.PUBLIC_URL)
    )


def fluent_bit(actor: Actor) -> SourceCard:
    address = urlsplit(settings.PUBLIC_URL)
    tls = address.scheme == "https"
    snippet = _FLUENT_BIT.format(
        host=address.hostname, port=address.port or (443 if tls else 80), tls="on" if tls else "off"
    )
    return _keyed("fluent-bit", 70, "conveyor_belt", "Fluent Bit", _shipper_summary(), snippet)


def _shipper_summary() -> str:
    return _("Ship whole container logs. Failures are unwrapped, and ordinary lines are ignored.")


def files(actor: Actor) -> SourceCard:
    slug = actor.application.slug
    return SourceCard(
        name="file",
        order=40,
        icon="upload_file",
        title=_("File import"),
        summary=_(
            "Load history from NDJSON, JSON or CSV. It sends no alerts and starts no automatic replay."
        ),
        snippet="errata import logs.csv.gz" + ("" if slug == Application.DEFAULT else f" --app {slug}"),
        url_name="admin:sources_upload_changelist",
        action=_("Upload a file"),
    )


def inbox(actor: Actor) -> SourceCard:
    is_open = inbox_of(actor) is not None
    return SourceCard(
        name="sql",
        order=30,
        icon="database",
        title=_("SQL inbox"),
        summary=_(
            "For services that write failures straight to PostgreSQL. Only the connection string changes."
        ),
        snippet=_INSERT,
        status=pgettext("inbox", "Open") if is_open else "",
        tone="good",
        url_name="sql-inbox",
        action=_("Set up"),
    )


CARDS = [http, sentry, otlp, vector, fluent_bit, files, inbox]
