"""The text of a log that search sees. It comes from the clear columns alone, so it is always masked."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote_plus

from errors.search.conditions import Text
from errors.search.payloads import BETWEEN, payload_text, payload_values, unescaped
from errors.search.words import fold

_PLAIN = (
    *("service_name", "error_code", "route", "correlation_id", "user_id", "method", "idempotency_key"),
    *("environment", "release", "screen", "event_id", "trace_id", "replay_id"),
    "stack_trace",
)
# A document is a row of these.
COLUMNS = (
    *("id", "http_status", "message", "payload", "content_type", "endpoint", "headers", "extra"),
    *("exception_class", *_PLAIN),
)
Document = Sequence[Any]


def texts_of(document: Document) -> list[str]:
    """Not yet folded. No word or phrase runs from one into the next."""
    log_id, status, message, payload, content_type, endpoint, headers, extra, exception, *plain = document
    if "%" in endpoint or "+" in endpoint:
        endpoint = f"{endpoint}{BETWEEN}{unquote_plus(endpoint)}"
    others = (unescaped(headers), unescaped(extra), payload_text(payload, content_type))
    # As pages and traces write it, so that the line can be pasted.
    headline = f"{exception}: {message}"
    return [str(log_id), str(status or ""), headline, endpoint, *plain, *others]


class Checker:
    """Decides exactly whether a log holds what was searched for."""

    def __init__(self, texts: Sequence[Text]) -> None:
        self.patterns = [(text, text.phrase.pattern()) for text in texts]

    def accepts(self, document: Document) -> bool:
        whole = fold(BETWEEN.join(texts_of(document)))
        return all(
            (bool(pattern.search(whole)) and _is_in_place(text, pattern, document)) != text.negated
            for text, pattern in self.patterns
        )


def _is_in_place(text: Text, pattern: re.Pattern[str], document: Document) -> bool:
    message, payload, content_type = document[2:5]
    if text.path and not text.phrase.text:
        paths = (fold(path) for path, _ in payload_values(payload or b"", content_type))
        return any(f".{text.path}." in f".{path}." for path in paths)
    if text.path:
        return any(
            text.phrase.is_all_of(fold(value).strip()) and f".{fold(path)}".endswith(f".{text.path}")
            for path, value in payload_values(payload or b"", content_type)
        )
    if text.place:
        return bool(
            pattern.search(fold(message if text.place == "message" else payload_text(payload, content_type)))
        )
    return True
