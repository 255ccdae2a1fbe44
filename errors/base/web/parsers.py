"""The API speaks JSON whatever Content-Type and Accept say, so that a plain `curl -d` works."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from django.conf import settings
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from errors.base.core.problems import Invalid, TooLarge
from errors.base.jsontext import is_json, too_deep

# A decoded value takes up to a hundred times the memory of its text.
MAX_VALUES = 500_000


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Mapping | None = None) -> Any:
        # Through `body`, so that a view can still read the exact bytes.
        body = stream.body
        if body.count(b",") + body.count(b"{") + body.count(b"[") > MAX_VALUES:
            raise TooLarge(f"The body holds more than {MAX_VALUES} values.")
        if too_deep(body, settings.MAX_NESTING):
            raise Invalid(f"The body is nested deeper than {settings.MAX_NESTING} levels.")
        try:
            return msgspec.json.decode(body)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            # msgspec calls a lone surrogate "truncated".
            cause = "it holds NaN, a lone surrogate, a huge number or bad UTF-8" if is_json(body) else error
            raise Invalid(f"The body is not valid JSON: {cause}.") from error


class AlwaysJson(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
