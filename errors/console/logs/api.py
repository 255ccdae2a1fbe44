"""Logs, their counts, exports and saved views through the API."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.http import HttpResponse, StreamingHttpResponse
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.actors import Actor
from errors.base.core.extensions import ExtensionPoint
from errors.base.core.times import format_time
from errors.base.web.api import ApplicationViewSet, page_response
from errors.base.web.schema import text_download
from errors.console.logs import exports, reading, records, saved_views, schemas
from errors.console.logs.models import SavedView
from errors.logs.models import ErrorLog
from errors.logs.recovery import recovery_state
from errors.registry.taxonomy import Taxonomy
from errors.search.counts import LogCounts, count
from errors.search.filters import LogFilter
from errors.search.matching import find
from errors.search.positions import Position

ROW_TEXT_LENGTH = 10_000

# Each gives members of a log's `replay` object.
REPLAY_MEMBERS: ExtensionPoint[Callable[[Actor, ErrorLog], dict[str, Any]]] = ExtensionPoint(
    "replay state of a log"
)


def _verbatim_json(record: records.Record) -> HttpResponse:
    """Bypasses DRF's renderer, which would reformat a payload's numbers."""
    body = msgspec.json.encode(record, enc_hook=str)
    return HttpResponse(body, "application/json", headers={"Cache-Control": "no-store"})


class LogViewSet(ApplicationViewSet):
    """Filtered and paged by `errors.search`, which plans its own queries."""

    access = reading.LOGS
    filter_backends = []
    pagination_class = None
    lookup_url_kwarg = "log_id"

    @extend_schema(
        summary="List logs", parameters=[schemas.LogListQuery], responses=schemas.LogPageSerializer
    )
    def list(self, request: Request) -> Response:
        """Newest first, without payloads. Messages and stack traces are cut at 10,000 characters."""
        query = self.query(schemas.LogListQuery)
        limit, after = query.pop("limit"), Position.of_cursor(query.pop("cursor", None))
        selection = reading.select(self.actor, LogFilter.parse(query))
        found = find(selection, limit=limit, after=after)
        return page_response(
            request,
            [
                records.row_record(log)
                for log in reading.rows_at(found.positions, text_length=ROW_TEXT_LENGTH)
            ],
            found.next and found.next.cursor(),
            incomplete=found.stopped_early,
            searched_back_to=format_time(found.next.timestamp)
            if found.next and found.stopped_early
            else None,
            window_ignored=selection.ignores_window,
        )

    @extend_schema(summary="One log", responses=schemas.LogDetailSerializer)
    def retrieve(self, request: Request, log_id: int) -> HttpResponse:
        """With its masked payload and headers, and the sender's unknown fields."""
        log = reading.one_log(self.actor, log_id)
        replay: dict[str, Any] = {}
        for describe in REPLAY_MEMBERS:
            replay |= describe(self.actor, log)
        replay["state"] = recovery_state(log).value
        return _verbatim_json(records.full_record(log, replay=replay, revealable=log.original is not None))

    @extend_schema(
        summary="Reveal a log's request",
        request=schemas.RevealRequest,
        responses=schemas.RevealedLogSerializer,
    )
    @action(["post"], detail=True, access=reading.ORIGINALS)
    def reveal(self, request: Request, log_id: int) -> HttpResponse:
        """The request without masks. Every call is audited."""
        log = reading.one_log(self.actor, log_id)
        return _verbatim_json(
            records.original_record(reading.reveal(self.actor, log, **self.body(schemas.RevealRequest)))
        )

    @extend_schema(
        summary="Export logs",
        parameters=[schemas.LogExportQuery],
        responses=text_download(exports.FORMATS.values()),
    )
    @action(detail=False)
    def export(self, request: Request) -> StreamingHttpResponse:
        """Every match, masked and streamed. NDJSON is in the ingest format. Every call is audited."""
        query = self.query(schemas.LogExportQuery)
        file_format = query.pop("as")
        return exports.export(self.actor, LogFilter.parse(query), file_format)

    @extend_schema(
        summary="Count logs by facet",
        parameters=[schemas.LogFilterQuery],
        responses=schemas.LogFacetsSerializer,
    )
    @action(detail=False)
    def facets(self, request: Request) -> Response:
        counts, answer = self._counted()
        answer["facets"] = {
            name: [{"value": share.value, "count": share.logs} for share in shares]
            for name, shares in counts.facets(Taxonomy.of(self.actor.application)).items()
        }
        return Response(answer)

    @extend_schema(
        summary="Count logs over time",
        parameters=[schemas.LogFilterQuery],
        responses=schemas.LogHistogramSerializer,
    )
    @action(detail=False)
    def histogram(self, request: Request) -> Response:
        counts, answer = self._counted()
        bars, domains = counts.bars, counts.over_time_by(Taxonomy.of(self.actor.application).domain)
        answer |= {"step_seconds": int(bars.step.total_seconds()), "bars": []}
        for index in range(len(bars)):
            parts = {str(domain).lower(): logs[index] for domain, logs in domains.items() if logs[index]}
            since = format_time(bars.start + bars.step * index)
            answer["bars"].append({"since": since, "count": sum(parts.values()), "by_domain": parts})
        return Response(answer)

    def _counted(self) -> tuple[LogCounts, dict[str, Any]]:
        counts = count(reading.select(self.actor, LogFilter.parse(self.query(schemas.LogFilterQuery))))
        since = counts.sampled_since and format_time(counts.sampled_since)
        return counts, {"total": counts.total, "estimate": counts.estimate, "sampled_since": since}


@extend_schema_view(list=extend_schema(summary="List saved views"))
class SavedViewViewSet(ListModelMixin, ApplicationViewSet):
    queryset = SavedView.objects.all()
    serializer_class = schemas.SavedViewSerializer
    lookup_url_kwarg = "view_id"

    @extend_schema(summary="Save a view")
    def create(self, request: Request) -> Response:
        """Replaces this key's own view of that name. Anyone else's is a 409, unless `replace` is true."""
        view = saved_views.save_view(self.actor, **self.body(schemas.SavedViewSerializer))
        return Response(schemas.SavedViewSerializer(view).data, status=201)

    @extend_schema(summary="Delete a saved view")
    def destroy(self, request: Request, view_id: int) -> Response:
        saved_views.delete_view(self.actor, view_id)
        return Response(status=204)
