"""The shapes of the log API, for checking parameters and for the OpenAPI schema."""

from typing import Any

from rest_framework import serializers
from rest_framework.serializers import Serializer

from errors.console.exports import FORMATS
from errors.console.models import SavedView
from errors.ingest.records import CONTEXT_FIELDS, TEXT_FIELDS
from errors.logs.models import RecoveryState
from errors.search.counts import FACETS
from errors.search.filters import PARAMETERS
from errors.web.api import PageQuery

_LIST = "One or more, separated by commas."
_TIME = "ISO 8601, or an age such as 15m, 24h or 7d."
_HELP = {
    "q": "As in the search box: ids, words, payload values, `code:ERR-7*`, `is:unrecovered`, `-word`.",
    "endpoint": "A route, or the path that was logged.",
    "replay_state": f"{_LIST} {', '.join(RecoveryState.values)}.",
    "since": f"By when it happened, inclusive. {_TIME}",
    "until": f"By when it happened, exclusive. {_TIME}",
    "received_since": f"By when Errata received it. {_TIME}",
    **dict.fromkeys(("error_code", "group", "http_status", "domain", "layer"), _LIST),
}


def _with_fields(name: str, fields: dict[str, serializers.Field]) -> Any:
    return type(name, (Serializer,), fields)


def _texts(names: list[str]) -> dict[str, serializers.Field]:
    return {name: serializers.CharField(allow_null=True) for name in names}


LogFilterQuery = _with_fields(
    "LogFilterQuery",
    {
        name: serializers.CharField(required=False, trim_whitespace=False, help_text=_HELP.get(name))
        for name in PARAMETERS
    },
)
_TopTexts = _with_fields("TopTexts", _texts([name for name in TEXT_FIELDS if name not in CONTEXT_FIELDS]))
LogContext = _with_fields("LogContext", _texts(sorted(CONTEXT_FIELDS)))


class LogListQuery(LogFilterQuery, PageQuery):
    cursor = serializers.CharField(required=False, help_text="Taken from `next`.")  # type: ignore[assignment]


LogExportQuery = type(
    "LogExportQuery", (LogFilterQuery,), {"as": serializers.ChoiceField(list(FORMATS), default="csv")}
)


class LogRowSerializer(_TopTexts):
    id = serializers.IntegerField()
    timestamp = serializers.DateTimeField(help_text="When it happened.")
    received_at = serializers.DateTimeField()
    bad_timestamp = serializers.CharField(
        allow_null=True, help_text="The claimed time, if it was impossible."
    )
    http_status = serializers.IntegerField(allow_null=True)
    request_context = LogContext()
    source = serializers.CharField()  # type: ignore[assignment]
    group = serializers.IntegerField()
    replay_state = serializers.ChoiceField(RecoveryState.values)


class LogPageSerializer(Serializer):
    results = LogRowSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    incomplete = serializers.BooleanField(help_text="The time budget ended the search early. Follow `next`.")
    searched_back_to = serializers.DateTimeField(allow_null=True, help_text="Set when `incomplete`.")
    window_ignored = serializers.BooleanField(
        help_text="`q` is an id, so `since` and `until` were not applied."
    )


class LogPayload(Serializer):
    raw_payload = serializers.JSONField(
        required=False, allow_null=True, help_text="JSON as it was spelled, or text."
    )
    raw_payload_base64 = serializers.CharField(required=False, help_text="Instead, when it is not UTF-8.")


class LogDetailSerializer(LogRowSerializer, LogPayload):
    replay = serializers.DictField(
        help_text="`state`, `reason` when not replayable, and the operation's history."
    )
    revealable = serializers.BooleanField(help_text="An encrypted original is kept.")


class RevealRequest(Serializer):
    reason = serializers.CharField(required=False, allow_blank=True, max_length=2000)


class RevealedLogSerializer(LogPayload):
    correlation_id = serializers.CharField(allow_null=True)
    request_context = serializers.DictField()


class FacetValue(Serializer):
    value = serializers.CharField()
    count = serializers.IntegerField()


class LogCounts(Serializer):
    total = serializers.IntegerField()
    estimate = serializers.BooleanField()
    sampled_since = serializers.DateTimeField(
        allow_null=True, help_text="Only matches since then were counted."
    )


class LogFacetsSerializer(LogCounts):
    facets = _with_fields("LogFacetLists", {name: FacetValue(many=True) for name in FACETS})()


class HistogramBar(Serializer):
    since = serializers.DateTimeField()
    count = serializers.IntegerField()
    by_domain = serializers.DictField(child=serializers.IntegerField(), help_text="Without one: `none`.")


class LogHistogramSerializer(LogCounts):
    step_seconds = serializers.IntegerField()
    bars = HistogramBar(many=True)


class SavedViewSerializer(serializers.ModelSerializer):
    parameters = serializers.DictField(
        child=serializers.CharField(trim_whitespace=False), help_text="The list's."
    )

    class Meta:
        model = SavedView
        fields = ["id", "name", "parameters"]
