"""The shapes of the log API, for checking parameters and for the OpenAPI schema."""

from collections.abc import Iterable

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.serializers import Serializer

from errors.base.web.api import PageQuery
from errors.base.web.periods import TIME_HELP
from errors.console.logs.exports import FORMATS
from errors.console.logs.models import SavedView
from errors.ingest.records import CONTEXT_FIELDS, TEXT_FIELDS
from errors.logs.models import RecoveryState
from errors.search.counts import FACETS
from errors.search.filters import PARAMETERS

_LIST = "One or more, separated by commas."
_HELP = {
    "q": "As in the search box: ids, words, payload values, `code:ERR-7*`, `is:unrecovered`, `-word`.",
    "endpoint": "A route, or the path that was logged.",
    "replay_state": f"{_LIST} {', '.join(RecoveryState.values)}.",
    "since": f"By when it happened, inclusive. {TIME_HELP}",
    "until": f"By when it happened, exclusive. {TIME_HELP}",
    "received_since": f"By when Errata received it. {TIME_HELP}",
    **dict.fromkeys(("error_code", "group", "http_status", "domain", "layer"), _LIST),
}


Fields = dict[str, serializers.Field]


def _texts(names: Iterable[str]) -> Fields:
    return {name: serializers.CharField(allow_null=True) for name in names}


class LogFilterQuery(Serializer):
    def get_fields(self) -> Fields:
        filters = {
            name: serializers.CharField(required=False, trim_whitespace=False, help_text=_HELP.get(name))
            for name in PARAMETERS
        }
        return {**filters, **super().get_fields()}


class LogListQuery(LogFilterQuery, PageQuery):
    cursor = serializers.CharField(required=False, help_text="Taken from `next`.")  # type: ignore[assignment]


class LogExportQuery(LogFilterQuery):
    def get_fields(self) -> Fields:
        return {"as": serializers.ChoiceField(list(FORMATS), default="csv"), **super().get_fields()}


class LogContext(Serializer):
    def get_fields(self) -> Fields:
        return _texts(sorted(CONTEXT_FIELDS))


class LogRowSerializer(Serializer):
    id = serializers.IntegerField()
    timestamp = serializers.DateTimeField(help_text="When it happened.")
    received_at = serializers.DateTimeField()
    bad_timestamp = serializers.CharField(
        allow_null=True, help_text="The claimed time, if it was impossible."
    )
    http_status = serializers.IntegerField(allow_null=True)
    request_context = LogContext()
    group = serializers.IntegerField()
    replay_state = serializers.ChoiceField(RecoveryState.values)

    def get_fields(self) -> Fields:
        texts = _texts(name for name in TEXT_FIELDS if name not in CONTEXT_FIELDS)
        return {**super().get_fields(), **texts, "source": serializers.CharField()}


@extend_schema_serializer(many=False)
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
        help_text="`state`, `operation_id`, `cannot_be_sent` and the `attempts` so far."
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


class LogFacetLists(Serializer):
    def get_fields(self) -> Fields:
        return {name: FacetValue(many=True) for name in FACETS}


class LogFacetsSerializer(LogCounts):
    facets = LogFacetLists()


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
    replace = serializers.BooleanField(
        write_only=True,
        required=False,
        help_text="Whether to replace a view of that name. By default, only one that this key saved.",
    )

    class Meta:
        model = SavedView
        fields = ["id", "name", "parameters", "replace"]
