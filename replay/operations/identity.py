"""An operation's replay id and idempotency keys.

Each looks like a random UUID and carries the operation's id, so a log that quotes one finds its operation
without an index. The salt keeps them from being guessed, or repeated by a restored database.
"""

import hashlib
import re
import secrets
from uuid import UUID

from replay.models import Operation

MAX_REVISIONS = 0xFFF

_ID_MASK = (1 << 62) - 1
_SPELLED = re.compile(
    r'"?([0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12})', re.IGNORECASE
)


def new_salt() -> int:
    return secrets.randbits(48)


def replay_id(operation: Operation) -> str:
    return _spell(operation, 0)


def own_key(operation: Operation, revision: int) -> str:
    """For each revision of any request, and with zero for an original that lacks the client's key."""
    return _spell(operation, revision)


def read_identity(text: str) -> tuple[int, int] | None:
    """The id and salt that a replay id or key would have. Any UUID has some, so compare the salt."""
    spelled = _SPELLED.match(text)
    if spelled is None:
        return None
    number = UUID(spelled[1]).int
    salt = number >> 80
    return (number ^ _scramble(salt)) & _ID_MASK, salt


def ordering_key_of(application_id: int, user_id: str) -> int | None:
    if not user_id:
        return None
    name = f"{application_id} {user_id}".encode()
    return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), signed=True)


def _spell(operation: Operation, revision: int) -> str:
    hidden_id = operation.id ^ _scramble(operation.salt)
    return str(UUID(int=operation.salt << 80 | revision << 64 | hidden_id, version=4))


def _scramble(salt: int) -> int:
    return salt * 0x9E3779B97F4A7C15 & _ID_MASK
