"""Server logs and mobile logs as events."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from errors.base.core.correlation import spellings
from errors.base.core.text import clean
from errors.console.timeline.clocks import clock_warning, phone_clock_warning
from errors.console.timeline.events import Event
from errors.logs.models import ErrorLog
from errors.mobile.causes import evidence_of
from errors.mobile.models import MobileLog
from errors.mobile.serializers import MobileLogSerializer

MESSAGE_LENGTH = 1000
SERVER_MEMBERS = (
    *("received_at", "bad_timestamp", "service_name", "error_code", "exception_class", "http_status"),
    *("user_id", "method", "endpoint", "environment", "release", "replay_id", "group_id"),
)


def server_event(log: ErrorLog, message: str) -> Event:
    facts = [
        f"{log.method} {clean(log.endpoint, 200)}".strip(),
        f"HTTP {log.http_status}" if log.http_status else "",
        log.release,
        _("caused by a replay") if log.replay_id else "",
    ]
    return Event(
        kind="server",
        id=log.pk,
        timestamp=log.timestamp,
        correlation_id=log.correlation_id,
        members={name: getattr(log, name) for name in SERVER_MEMBERS} | {"message": message},
        heading=log.service_name or _("Service"),
        verdict=(log.error_code or _("Failure"), "bad"),
        text=": ".join(filter(None, (log.exception_class, message))),
        facts=list(filter(None, facts)),
        page=("log", log.pk),
        clock_warning=clock_warning(log),
    )


def client_events(logs: Sequence[MobileLog], server_logs: Sequence[ErrorLog]) -> list[Event]:
    return [
        Event(
            kind="client",
            id=log.pk,
            timestamp=log.timestamp,
            correlation_id=log.correlation_id,
            members=dict(members),
            heading=log.device_model or _("Phone"),
            verdict=(f"{_('Likely cause')}: {log.get_cause_display().lower()}", log.tone),
            text=": ".join(
                filter(
                    None, (log.error_code or log.local_error_code, clean(log.system_message, MESSAGE_LENGTH))
                )
            ),
            facts=list(filter(None, (log.screen, log.action, log.version))),
            evidence=[each.text for each in evidence_of(log)],
            page=("mobile-log", log.pk),
            clock_warning=phone_clock_warning(log, _same_request(log, server_logs)),
        )
        for log, members in zip(logs, MobileLogSerializer(logs, many=True).data, strict=True)
    ]


def _same_request(log: MobileLog, server_logs: Sequence[ErrorLog]) -> list[ErrorLog]:
    ids = spellings(log.correlation_id)
    return [each for each in server_logs if each.correlation_id in ids]
