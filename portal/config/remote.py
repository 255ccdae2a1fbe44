"""Calls a running portal's settings endpoints, for a command that has no instance of its own."""

from typing import Any

import requests

from errors.base.core.problems import Invalid, Unavailable
from portal.config.section import Values

# To connect, and for the answer.
TIMEOUT_SECONDS = (10, 120)


def call(url: str, key: str, path: str, body: Values | None = None) -> Any:
    """Follows no redirect, which would take the secrets elsewhere. Raises a Problem."""
    if not (key.isascii() and key.isprintable() and key.strip()):
        raise Invalid("Put an admin key in ERRATA_KEY.")
    try:
        answer = requests.request(
            "GET" if body is None else "POST",
            f"{url.rstrip('/')}/api/v1/{path}",
            json=body,
            # As `auth`, or an entry in ~/.netrc would take its place.
            auth=lambda request: _with_key(request, key.strip()),
            timeout=TIMEOUT_SECONDS,
            allow_redirects=False,
        )
        members = answer.json() if "json" in answer.headers.get("Content-Type", "") else None
    except requests.RequestException as error:
        cause = type(error).__name__
        raise Unavailable(
            f"No answer from --url ({cause}). Check it; `diff` shows what is in force."
        ) from None
    if answer.status_code == 200 and isinstance(members, dict):
        return members
    detail = members.get("detail") if isinstance(members, dict) else None
    raise Invalid(
        detail or f"--url answered {answer.status_code}, and not as Errata does. Check the address."
    )


def _with_key(request: requests.PreparedRequest, key: str) -> requests.PreparedRequest:
    request.headers["Authorization"] = f"Bearer {key}"
    return request
