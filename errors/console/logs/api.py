"""Logs, their counts, exports and saved views through the API."""

from typing import Any

import msgspec
from django.http import HttpResponse, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.core.times import format_time
from errors.base.web.api import ApiView, PageQuery, page_of
from errors.console.logs import exports, reading, records, saved_views, schemas
from errors.console.logs.panels import REPLAY_MEMBERS
from errors.logs.recovery import recovery_state
from errors.registry.taxonomy import Taxonomy
from errors.search.counts import Counts, count
from errors.search.filters import LogFilter
from errors.search.matching import find
from errors.search.positions import Position

ROW_TEXT_LENGTH = 10_000


def _as_spelled(record: records.Record) -> HttpResponse:
    """DRF's renderer would re-spell a payload's numbers."""
    body = msgspec.json.encode(record, enc_hook=str)
    return HttpResponse(body, "application/json", headers={"Cache-Control": "no-store"})


class LogView(ApiView):
    needs = Permission.READ_LOGS

    def counted(self) -> tuple[Counts, dict[str, Any]]:
        counts = count(reading.select(self.actor, LogFilter.parse(self.query(schemas.LogFilterQuery))))
        since = counts.sampled_since and format_time(counts.sampled_since)
        return counts, {"total": counts.total, "estimate": counts.estimate, "sampled_since": since}


class Logs(LogView):
    @extend_schema(
        summary="List logs", parameters=[schemas.LogListQuery], responses=schemas.LogPageSerializer
    )
    def get(self, request: Request) -> Response:
        """Newest first, without payloads. Messages and stack traces are cut at 10,000 characters."""
        query = self.query(schemas.LogListQuery)
        limit, after = query.pop("limit"), Position.of_cursor(query.pop("cursor", None))
        selection = reading.select(self.actor, LogFilter.parse(query))
        found = find(selection, limit=limit, after=after)
        return self.listing(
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


class Log(LogView):
    @extend_schema(summary="One log", responses=schemas.LogDetailSerializer)
    def get(self, request: Request, log_id: int) -> HttpResponse:
        """With its masked payload and headers, and the sender's unknown fields."""
        log = reading.one_log(self.actor, log_id)
        replay: dict[str, Any] = {}
        for describe in REPLAY_MEMBERS:
            replay |= describe(self.actor, log)
        replay["state"] = recovery_state(log).value
        return _as_spelled(records.full_record(log, replay=replay, revealable=log.original is not None))


class Reveal(ApiView):
    needs = Permission.REVEAL

    @extend_schema(
        summary="Reveal a log's request",
        request=schemas.RevealRequest,
        responses=schemas.RevealedLogSerializer,
    )
    def post(self, request: Request, log_id: int) -> HttpResponse:
        """The request without masks. Every call is audited."""
        log = reading.one_log(self.actor, log_id)
        return _as_spelled(
            records.original_record(reading.reveal(self.actor, log, **self.body(schemas.RevealRequest)))
        )


class Export(LogView):
    @extend_schema(
        summary="Export logs",
        parameters=[schemas.LogExportQuery],
        responses={(200, media.partition(";")[0]): OpenApiTypes.BINARY for media in exports.FORMATS.values()},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every match, masked and streamed. NDJSON is in the ingest format. Every call is audited."""
        query = self.query(schemas.LogExportQuery)
        file_format = query.pop("as")
        return exports.export(self.actor, LogFilter.parse(query), file_format)


class Facets(LogView):
    @extend_schema(
        summary="Count logs by facet",
        parameters=[schemas.LogFilterQuery],
        responses=schemas.LogFacetsSerializer,
    )
    def get(self, request: Request) -> Response:
        counts, answer = self.counted()
        answer["facets"] = {
            name: [{"value": value, "count": logs} for value, logs in values]
            for name, values in counts.facets(Taxonomy.of(self.actor.application)).items()
        }
        return Response(answer)


class Histogram(LogView):
    @extend_schema(
        summary="Count logs over time",
        parameters=[schemas.LogFilterQuery],
        responses=schemas.LogHistogramSerializer,
    )
    def get(self, request: Request) -> Response:
        counts, answer = self.counted()
        bars, domains = counts.bars, counts.by_domain(Taxonomy.of(self.actor.application))
        answer |= {"step_seconds": int(bars.step.total_seconds()), "bars": []}
        for index in range(len(bars)):
            parts = {str(domain).lower(): logs[index] for domain, logs in domains.items() if logs[index]}
            since = format_time(bars.start + bars.step * index)
            answer["bars"].append({"since": since, "count": sum(parts.values()), "by_domain": parts})
        return Response(answer)


class SavedViews(LogView):
    changes_need = Permission.TRIAGE

    @extend_schema(
        summary="List saved views", parameters=[PageQuery], responses=page_of(schemas.SavedViewSerializer)
    )
    def get(self, request: Request) -> Response:
        return self.newest_first(
            saved_views.saved_views(self.actor), schemas.SavedViewSerializer, self.query(PageQuery)
        )

    @extend_schema(
        summary="Save a view",
        request=schemas.SavedViewSerializer,
        responses={201: schemas.SavedViewSerializer},
    )
    def post(self, request: Request) -> Response:
        """Replaces the view of that name, if there is one."""
        view = saved_views.save_view(self.actor, **self.body(schemas.SavedViewSerializer))
        return Response(schemas.SavedViewSerializer(view).data, status=201)


class OneSavedView(ApiView):
    needs = Permission.TRIAGE

    @extend_schema(summary="Delete a saved view", responses={204: None})
    def delete(self, request: Request, view_id: int) -> Response:
        saved_views.delete_view(self.actor, view_id)
        return Response(status=204)
