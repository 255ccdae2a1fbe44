"""A saved request as a command to paste into a shell."""

import base64
import shlex

from replay.transport.preparing import SavedRequest, chosen_headers, replay_headers
from replay.transport.target import HttpTarget
from replay.transport.wire import wire_bytes

# Linux refuses a single argument of 128 KB.
_MAX_ARGUMENT_BYTES = 65_536


def as_curl(target: HttpTarget, request: SavedRequest) -> str:
    """Has no signature and none of the target's credentials. The caller masks the request first.

    Raises RefusedError for a request that the target would not be sent.
    """
    url = target.url_for(request.method, request.endpoint)
    method = request.method.upper()
    lines = [f"curl --globoff {'--head' if method == 'HEAD' else f'-X {method}'} {shlex.quote(url)}"]
    headers = replay_headers(request) | chosen_headers(target, request)
    lines += [f"-H {shlex.quote(f'{name}: {_readable(value)}')}" for name, value in headers.items()]
    feed = ""
    if request.body:
        if "Content-Type" not in headers:
            lines.append("-H Content-Type:")  # Without this, curl would send a form's content type.
        if (text := _pasteable(request.body)) is not None:
            lines.append(f"--data-raw {shlex.quote(text)}")
        else:
            feed = f"printf %s {base64.b64encode(request.body).decode()} | base64 -d | "
            lines.append("--data-binary @-")
    return feed + " \\\n  ".join(lines)


def _readable(value: str) -> str:
    """As a terminal must have it to send the same bytes."""
    try:
        return wire_bytes(value).decode()
    except UnicodeDecodeError:
        return value


def _pasteable(body: bytes) -> str | None:
    """The body as text, if a clipboard and a terminal would leave it alone."""
    if len(body) > _MAX_ARGUMENT_BYTES:
        return None
    text = body.decode(errors="surrogateescape")
    return text if text.replace("\n", "").isprintable() else None
