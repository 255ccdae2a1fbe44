"""Sees the exceptions that Starlette and FastAPI give to exception handlers."""

import sys
from collections.abc import Awaitable
from functools import wraps
from typing import Any

from errata_sdk.exchange import note_exception


def watch() -> None:
    """Wraps the class, which is inside all other middleware in every application, mounted ones too."""
    module = sys.modules.get("starlette.middleware.exceptions")
    if module is None or hasattr(module.ExceptionMiddleware.__call__, "is_watched"):
        return
    call = module.ExceptionMiddleware.__call__

    @wraps(call)
    async def watched(middleware: Any, scope: Any, receive: Any, send: Any) -> None:
        ambient = sys.exception()

        def send_noting(message: Any) -> Awaitable[None]:
            # Starlette sends a handler's answer from within its `except` block.
            if (error := sys.exception()) and error is not ambient and message.get("status", 0) >= 400:
                note_exception(error)
            return send(message)  # type: ignore[no-any-return]

        try:
            await call(middleware, scope, receive, send_noting)
        except Exception as error:
            # The service's own middleware may answer it.
            note_exception(error)
            raise

    vars(watched)["is_watched"] = True
    module.ExceptionMiddleware.__call__ = watched
