"""POST /v1/logs and /v1/traces. OTLP has answers of its own, in the encoding of the request."""

from functools import partial

from django.http import HttpResponse
from django.urls import URLPattern, path
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.request import Request

from errors.base.access.keys import bearer_token
from errors.base.core.problems import Problem, UnsupportedEncoding
from errors.base.core.text import clean
from errors.base.web.api import ApplicationViewSet
from errors.base.web.fast import FastRequest, FastResponse, FastView, RequestHead, for_django
from errors.ingest.batches import Batch, Summary
from errors.ingest.intake import Arrival
from errors.ingest.parcels import Read
from errors.ingest.queues import SERVER_QUEUE
from errors.ingest.rules import Rules
from errors.ingest.senders import sender_with
from errors.ingest.sources.otlp.formats import JSON, PROTOBUF, SUCCESS, format_of
from errors.ingest.sources.otlp.logs import OTLP_LINE
from errors.ingest.sources.otlp.requests import lines_in
from errors.ingest.views import IngestView, store_request
from errors.logs.models import Source

# The codes of google.rpc.Status. Any other refusal is INVALID_ARGUMENT.
_RPC_CODES = {401: 16, 403: 7, 408: 4, 413: 8, 500: 13, 503: 14}
_INVALID_ARGUMENT = 3
_BODIES = {JSON: OpenApiTypes.OBJECT, PROTOBUF: OpenApiTypes.BINARY}
_ANSWERS = {200: "Stored. `partialSuccess` counts what was quarantined.", "4XX": "A `google.rpc.Status`."}


class OtlpView(FastView, ApplicationViewSet):
    access = IngestView.access
    fast_methods = ("POST",)
    # "logs" or "traces". Given to `as_view`.
    signal = ""

    @extend_schema(
        summary="Store the errors among OpenTelemetry's logs or spans",
        tags=["error-logs"],
        request=_BODIES,
        responses={
            (status, media_type): OpenApiResponse(body, description)
            for status, description in (_ANSWERS | {"5XX": _ANSWERS["4XX"]}).items()
            for media_type, body in _BODIES.items()
        },
    )
    def create(self, request: Request) -> HttpResponse:
        """OTLP/HTTP. Error logs and exceptions become logs, and the rest is acknowledged and ignored."""
        head = RequestHead.of(request)
        summary, _ = store_request(request, SERVER_QUEUE, self._reader(Rules(self.actor.application), head))
        return for_django(self._answer(summary, head))

    async def answer_fast(self, request: FastRequest) -> FastResponse:
        sender = await sender_with(bearer_token(request.header(b"authorization")))
        sender.actor.require(self.access.change)
        summary, _ = await SERVER_QUEUE.submit(request, self._reader(sender.rules, request))
        return self._answer(summary, request)

    def refusal(self, problem: Problem, request: RequestHead) -> FastResponse:
        media_type = PROTOBUF if _media_type(request) == PROTOBUF else JSON
        code = _RPC_CODES.get(problem.status, _INVALID_ARGUMENT)
        usual = super().refusal(problem, request)
        headers = dict(usual.headers) | {b"content-type": media_type.encode()}
        body = format_of(media_type).status(code, clean(str(problem), 2000))
        return FastResponse(problem.status, list(headers.items()), body)

    def _reader(self, rules: Rules, request: RequestHead) -> Read:
        if (media_type := _media_type(request)) not in SUCCESS:
            raise UnsupportedEncoding(f"Content-Type must be {PROTOBUF} or {JSON}.")
        return partial(_read, self.signal, media_type, rules)

    def _answer(self, summary: Summary, request: RequestHead) -> FastResponse:
        body = SUCCESS[media_type := _media_type(request)]
        if summary.quarantined:
            reason = f"Quarantined. {summary.errors[0]['reason']}"
            body = format_of(media_type).partial_success(self.signal, summary.quarantined, reason)
        return FastResponse(200, [(b"content-type", media_type.encode())], body)


def otlp_path(signal: str) -> URLPattern:
    return path(f"v1/{signal}", OtlpView.as_view({"post": "create"}, signal=signal), name=f"otlp-{signal}")


def _media_type(request: RequestHead) -> str:
    return request.header(b"content-type").partition(";")[0].strip().lower()


def _read(signal: str, media_type: str, rules: Rules, body: bytes) -> tuple[Batch, None]:
    lines, ignored = lines_in(body, signal, format_of(media_type))
    return Batch(lines, OTLP_LINE, Arrival(rules, Source.OTLP, timezone.now()), ignored=ignored), None
