"""An exception that the service caught, or an error that it logged, as the portal's log record."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from errata_sdk.context import Context
from errata_sdk.observers import trace_id
from errata_sdk.report import describe_exception, present


class Captured(NamedTuple):
    error: BaseException | None
    fields: dict[str, Any]

    def is_part_of(self, failure: BaseException | None) -> bool:
        """Whether the report of `failure` has it, as its exception or in its chain."""
        seen = set()
        while self.error is not None and failure is not None and id(failure) not in seen:
            # asyncio copies a TimeoutError that comes from a thread.
            if type(failure) is type(self.error) and [*map(id, failure.args)] == [*map(id, self.error.args)]:
                return True
            seen.add(id(failure))
            failure = failure.__cause__ or failure.__context__
        return False


def describe_captured(
    error: BaseException | None, context: Context | None, fields: Mapping[str, Any]
) -> Captured:
    """It has no endpoint, since its request may yet succeed and must not count as failed."""
    described: dict[str, Any] = describe_exception(error) if error else {}
    described |= {"timestamp": datetime.now(UTC).isoformat(), "stage": "caught", "trace_id": trace_id()}
    if context:
        user = context.replay.user if context.replay else context.user
        described |= {
            "correlation_id": context.correlation_id,
            "replay_id": context.replay and context.replay.id,
            "request_context": user and {"user_id": user},
        }
    return Captured(error, present({**described, **fields}))
