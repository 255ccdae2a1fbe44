"""Report a service's failures to Errata with their exact requests, and accept signed replays."""

from errata_sdk.applied import AppliedEndpoint, Operation
from errata_sdk.asgi import ErrataMiddleware
from errata_sdk.chains import step
from errata_sdk.context import correlate, correlation_id, current_replay, set_applied, set_user
from errata_sdk.core import Errata
from errata_sdk.log_handler import ErrataHandler
from errata_sdk.mappings import CodedError
from errata_sdk.outgoing import propagate
from errata_sdk.propagation import CorrelationFilter, kafka_headers
from errata_sdk.replay import InvalidReplayError, Replay, verify_replay

__all__ = [
    "AppliedEndpoint",
    "CodedError",
    "CorrelationFilter",
    "Errata",
    "ErrataHandler",
    "ErrataMiddleware",
    "InvalidReplayError",
    "Operation",
    "Replay",
    "correlate",
    "correlation_id",
    "current_replay",
    "kafka_headers",
    "propagate",
    "set_applied",
    "set_user",
    "step",
    "verify_replay",
]
