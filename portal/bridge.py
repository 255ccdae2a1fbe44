"""Runs Django as WSGI behind the ASGI front.

That is several times faster than Django's own ASGI handler, and streams ordinary iterators. The body is
read before a thread is taken, so a slow sender holds none, and a chunked request gets a length.
"""

import gc
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import SpooledTemporaryFile
from typing import Any, cast
from urllib.parse import quote_from_bytes

from a2wsgi import WSGIMiddleware
from django.conf import settings

from errors.base.web.budget import Admission, ByteBudget
from errors.base.web.fast import FastRequest, Receive, Scope, Send
from portal.preemption import set_preemptive

PRINTABLE = bytes(range(0x21, 0x7F))
IN_MEMORY_BYTES = 1024 * 1024
# An upload stays on disk. Any other body is read into memory and copied, so it counts several times.
COPIES_IN_MEMORY = 4


class WsgiBridge:
    def __init__(self, django: Callable[..., Iterable[bytes]]) -> None:
        self.django = django
        self.threads = WSGIMiddleware(cast(Any, self._run))
        # A page waits for many queries, and should not also wait its turn after each.
        self.threads.executor = ThreadPoolExecutor(settings.WEB_THREADS, "page", set_preemptive, (True,))
        self.spooled = ByteBudget(
            settings.MAX_UPLOAD_BYTES, refusal="Too many large requests are under way. Try again shortly."
        )

    async def __call__(self, request: FastRequest, send: Send) -> None:
        is_upload = request.header(b"content-type").startswith("multipart/form-data")
        limit = settings.MAX_UPLOAD_BYTES if is_upload else settings.MAX_REQUEST_BYTES
        with Admission(self.spooled) as hold, SpooledTemporaryFile(IN_MEMORY_BYTES) as body:

            def keep(chunk: bytes) -> None:
                body.write(chunk)
                # Small requests go free, so that large ones cannot lock people out.
                if body.tell() > IN_MEMORY_BYTES:
                    hold(len(chunk) * (1 if is_upload else COPIES_IN_MEMORY))

            await request.read_body(keep, limit=limit)
            scope = {
                **request.scope,
                "query_string": quote_from_bytes(request.scope["query_string"], PRINTABLE).encode(),
                "errata.environ": {"wsgi.input": body, "CONTENT_LENGTH": str(body.tell())},
            }
            is_large = body.tell() > IN_MEMORY_BYTES
            body.seek(0)
            await self._respond(scope, request.receive, send)
            if is_large:
                # Django's request keeps its body in a reference cycle, and bytes trigger no collection.
                gc.collect()

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_while_connected(message: dict[str, Any]) -> None:
            # a2wsgi's thread would wait for ever behind a send that raised.
            try:
                await send(message)
            except (OSError, RuntimeError):
                scope["errata.disconnected"] = True

        await self.threads(cast(Any, scope), cast(Any, receive), cast(Any, send_while_connected))

    def _run(self, environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterator[bytes]:
        scope = environ["asgi.scope"]
        response: Any = self.django(environ | scope["errata.environ"], start_response)
        try:
            for chunk in response:
                if "errata.disconnected" in scope:
                    break
                yield chunk
        finally:
            response.close()
