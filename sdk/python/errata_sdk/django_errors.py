"""Sees a view's exceptions, whoever goes on to answer them: Django, DRF or another middleware."""

from functools import cache, wraps
from importlib.util import find_spec
from typing import Any

from django.core.handlers.base import BaseHandler

from errata_sdk.exchange import note_exception


@cache
def watch() -> None:
    _note_before(BaseHandler, "process_exception_by_middleware")
    if find_spec("rest_framework"):
        from rest_framework.views import APIView

        _note_before(APIView, "handle_exception")


def _note_before(cls: type, name: str) -> None:
    handle = getattr(cls, name)

    @wraps(handle)
    def noting(self: Any, *args: Any, **kwargs: Any) -> Any:
        note_exception(args[0] if args else kwargs["exc"])
        return handle(self, *args, **kwargs)

    setattr(cls, name, noting)
