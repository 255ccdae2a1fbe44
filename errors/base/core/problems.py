"""Refusals that name their cause. The API, the pages and the command line each show them their own way."""

from http import HTTPStatus
from typing import Any, ClassVar

RETRY_AFTER_SECONDS = 5


class Problem(Exception):  # noqa: N818  RFC 9457's word.
    status: ClassVar[int] = 400
    headers: dict[str, str] = {}

    def __init__(self, detail: object, **members: Any) -> None:
        super().__init__(str(detail))
        self.members = members

    def document(self) -> dict[str, Any]:
        """RFC 9457 problem details."""
        title = HTTPStatus(self.status).phrase
        return {
            "type": "about:blank",
            "title": title,
            "status": self.status,
            "detail": str(self),
            **self.members,
        }


class Invalid(Problem):
    status = 400


class Unauthenticated(Problem):
    status = 401
    headers = {"WWW-Authenticate": "Bearer"}


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class MethodNotAllowed(Problem):
    status = 405


class TooSlow(Problem):
    status = 408


class Conflict(Problem):
    status = 409


class LengthRequired(Problem):
    status = 411


class TooLarge(Problem):
    status = 413


class UnsupportedEncoding(Problem):
    status = 415


class Unusable(Problem):
    status = 422


class TooMany(Problem):
    status = 429
    headers = {"Retry-After": "60"}


class Crashed(Problem):
    status = 500


class Unavailable(Problem):
    status = 503
    headers = {"Retry-After": str(RETRY_AFTER_SECONDS)}
