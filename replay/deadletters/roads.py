from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.ingest.sources.cards import SourceCard
from replay.deadletters.models import SourceState
from replay.deadletters.sources import sources_of

_HEADERS = """\
X-Original-Topic: voice-activity
X-Exception-Message: the transcriber timed out
X-Correlation-ID: 3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6"""
_WORST_FIRST = [SourceState.FAILING, SourceState.UNATTENDED, SourceState.READING, SourceState.OFF]


def kafka(actor: Actor) -> SourceCard:
    worst = min(sources_of(actor), key=lambda source: _WORST_FIRST.index(source.state), default=None)
    return SourceCard(
        name="kafka",
        order=20,
        icon="stream",
        title=_("Kafka dead letters"),
        summary=_(
            "Read topics with these headers, or those of Spring Kafka, Cloud Stream and Kafka Connect."
        ),
        snippet=_HEADERS,
        status=str(worst.state.label) if worst else "",
        tone=worst.tone if worst else "muted",
        url_name="admin:deadletters_deadlettersource_changelist",
        action=_("Set up"),
    )


ROADS = [kafka]
