from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedRequest:
    """One attempt at a logged request. Anything but `replay_id` and `attempt` may be hostile."""

    method: str
    endpoint: str = field(repr=False)
    body: bytes = field(repr=False)
    replay_id: str
    idempotency_key: str
    attempt: int = 1
    user_id: str = ""
    correlation_id: str = ""
    content_type: str = ""
    content_encoding: str = ""
    # All that were logged; `headers.original_headers` chooses from them.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
