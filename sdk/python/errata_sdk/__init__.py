"""Report a service's failures to Errata with their exact requests, and accept signed replays."""

from errata_sdk.asgi import ErrataMiddleware
from errata_sdk.context import correlate, correlation_id, current_replay, set_user
from errata_sdk.core import Errata
from errata_sdk.mappings import CodedError
from errata_sdk.propagation import CorrelationFilter, kafka_headers, propagate
from errata_sdk.replay import InvalidReplayError, Replay, verify_replay

__all__ = [
    "CodedError",
    "CorrelationFilter",
    "Errata",
    "ErrataMiddleware",
    "InvalidReplayError",
    "Replay",
    "correlate",
    "correlation_id",
    "current_replay",
    "kafka_headers",
    "propagate",
    "set_user",
    "verify_replay",
]
