"""A failure that the service answered itself: its cause, its code, and the answer with that code added."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from errata_sdk.digests import inflated
from errata_sdk.mappings import UNMAPPED, Mappings, class_name, unwrap
from errata_sdk.report import Failure, is_refusal

_VALIDATION_ERRORS = frozenset(
    {
        "fastapi.exceptions.RequestValidationError",
        "rest_framework.exceptions.ValidationError",
        "rest_framework.exceptions.ParseError",
    }
)
# These describe the body that a coded answer replaces.
BODY_HEADERS = ("content-length", "content-encoding", "content-type", "etag")


def examine(mappings: Mappings, route: str, status: int, error: BaseException | None) -> Failure:
    """`error` is the exception, if one is known, that the service answered with `status`."""
    own = mappings.for_response(status, route)
    # A bad deployment answers 404 too, and a 401 is never replayed anyway.
    is_declined = status < 500 and status not in (401, 404)
    if error is None:
        return Failure(own, stage="declined" if is_declined else None)
    error = unwrap(error)
    cause = _wrapped_by(error) if status >= 500 else None
    is_invalid = any(class_name(cls) in _VALIDATION_ERRORS for cls in type(error).__mro__)
    stage, message = ("validation", _field_errors(error)) if is_invalid else ("declined", None)
    verdicts = (mappings.for_exception(each, route, is_handled=True) for each in (cause, error) if each)
    mapped = next((verdict for verdict in verdicts if verdict is not UNMAPPED), None)
    if mapped is None:
        # Starlette raises for an unknown path, and a 404 with an exception would count as lost work.
        return (
            Failure(own)
            if status == 404
            else Failure(own, error, cause, message, stage if is_declined else None)
        )
    # A code with no status of its own has 500, and a refusal must stay one.
    if mapped.status == UNMAPPED.status or is_refusal(status):
        mapped = mapped._replace(status=status)
    is_declined = max(status, mapped.status) < 500 and mapped.status != 401
    return Failure(mapped, error, cause, message, stage if is_declined else None, amends_answer=True)


def with_members(body: bytes, headers: Mapping[str, str], members: Mapping[str, str | None]) -> bytes:
    """JSON that keeps what the answer said: beside the members if it was an object, else under `detail`."""
    body = inflated(body, headers.get("content-encoding", ""))
    said: Any
    try:
        said = json.loads(body)
    except (ValueError, RecursionError):
        is_text = headers.get("content-type", "").startswith("text/plain")
        said = body.decode(errors="replace") if is_text and body else {}
    # A serializer may have a field of the same name as a member.
    if not isinstance(said, dict) or not all(isinstance(said.get(name, ""), str) for name in members):
        said = {"detail": said}
    return json.dumps({**said, **members}).encode()


def _wrapped_by(error: BaseException) -> BaseException | None:
    """What an `HTTPException` or an `APIException` was raised for, with or without `from`."""
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return unwrap(cause) if cause and hasattr(error, "status_code") else None


def _field_errors(error: Any) -> str:
    """The first line is always the same, so a route's invalid requests make one group. No input is quoted."""
    lines = ["The request is not valid."]
    # A service that raises FastAPI's error itself may put anything in it.
    with suppress(LookupError, TypeError):
        if hasattr(error, "detail"):
            lines += _detail_lines(error.detail, ())
        else:
            lines += (f"{_dotted(each['loc'])}: {each['msg']}" for each in error.errors())
    return "\n".join(lines)


def _detail_lines(detail: Any, place: tuple[object, ...]) -> Iterator[str]:
    if isinstance(detail, dict | list):
        for name, each in detail.items() if isinstance(detail, dict) else enumerate(detail):
            is_message = isinstance(detail, list) and isinstance(each, str)
            yield from _detail_lines(each, place if is_message else (*place, name))
    else:
        yield f"{_dotted(place)}: {detail}" if place else str(detail)


def _dotted(place: tuple[object, ...]) -> str:
    return ".".join(map(str, place))
