"""Guards Django's views and DRF's handlers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial, wraps
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, transaction
from django.http import HttpResponse, JsonResponse

from errata_sdk.applied import Operation
from errata_sdk.exchange import current_exchange, note_exception
from errata_sdk.once import http
from errata_sdk.once.django.storage import DjangoTransaction
from errata_sdk.once.keys import KEEP, Guard, Transaction
from errata_sdk.report import READS, is_success


class DjangoGuard(Guard):
    def __init__(self, using: str = DEFAULT_DB_ALIAS, *, keep: timedelta = KEEP) -> None:
        self._using = using
        self._keep = keep

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with transaction.atomic(self._using):
            yield DjangoTransaction(self._using, self._keep)

    def once(self, view: Any = None, *, required: bool = False) -> Any:
        """Decorates a view or a handler method. `required` refuses a write that has no key."""
        if view is None:
            return partial(self.once, required=required)
        if hasattr(view, "cls"):
            raise ImproperlyConfigured(
                "Put @once below @api_view or on the method: DRF must authenticate first."
            )
        call = async_to_sync(view) if iscoroutinefunction(view) else view

        @wraps(view)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            request = args[0] if hasattr(args[0], "META") else args[1]
            if request.method in READS:
                return call(*args, **kwargs)
            try:
                return self._respond(request, partial(call, *args, **kwargs), required)
            except tuple(http.REFUSALS) as error:
                note_exception(error)
                status, headers = http.REFUSALS[type(error)]
                return JsonResponse({"detail": str(error)}, status=status, headers=headers)

        return guarded

    def was_applied(self, operation: Operation) -> bool | None:
        """A check for `applied_view`."""
        with self.transaction() as keys:
            return http.was_applied(keys, operation)

    def _respond(self, request: Any, view: Callable[[], Any], required: bool) -> Any:
        if (exchange := current_exchange()) is None:
            raise ImproperlyConfigured(http.NO_MIDDLEWARE)
        described = exchange.describe()
        user = described.user_id
        key = http.key_of(described, exchange.errata.tenant_of(described), required=required)
        with self.transaction() as keys:
            if key and (stored := keys.claim(key)) is not None:
                status, headers, body = http.Answer.repeated(stored)
                return HttpResponse(body, status=status, headers=dict(headers))
            response = view()
            if not is_success(request.method, response.status_code):
                response = _rendered(request, response)
                transaction.set_rollback(True, self._using)
            elif key:
                response = _rendered(request, response)
                if response.streaming:
                    raise ImproperlyConfigured(http.NO_STREAMS)
                if exchange.describe(with_body=False).user_id != user:
                    raise ImproperlyConfigured(http.LATE_USER)
                keys.store(
                    key, http.Answer(response.status_code, [*response.items()], response.content).encode()
                )
        return response


def _rendered(request: Any, response: Any) -> Any:
    if hasattr(request, "parser_context"):
        view = request.parser_context["view"]
        # DRF will finalize it again, and takes `Vary` out of these.
        headers = dict(view.headers)
        response = view.finalize_response(request, response)
        view.headers = headers
    return response.render() if hasattr(response, "render") else response


_default = DjangoGuard()
once, was_applied = _default.once, _default.was_applied
