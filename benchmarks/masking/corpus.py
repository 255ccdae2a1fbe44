"""Seeded logs with made-up values. The spellings are model-written and model-labelled.

In a case, `§` stands for a secret, `‹` and `›` for its first and last 14 characters, and `¤` for a harmless
value. Half of the logs whose case has no payload get one that holds the harmless value.
"""

import json
import random
import string
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

LOGS_PER_CASE = 20
_WORDS = ["amber", "walnut", "harbor", "violet", "falcon", "meadow", "copper", "lantern"]


class Case(NamedTuple):
    message: str = "failed"
    payload: str = ""
    content_type: str = "application/json"
    encode: Callable[[str], bytes] = str.encode


class Log(NamedTuple):
    case: Case
    message: str
    payload: bytes
    secret: str
    harmless: str


def _secret(chance: random.Random) -> str:
    return chance.choice(
        [
            "".join(chance.choices(string.ascii_letters + string.digits, k=24)),
            chance.randbytes(16).hex(),
            str(UUID(int=chance.getrandbits(128), version=4)),
            f"{chance.choice(_WORDS).title()}{chance.randrange(1000, 9999)}!",
            "".join(chance.sample(_WORDS, 2)),
        ]
    )


def _harmless(chance: random.Random) -> str:
    number = chance.randrange(10_000, 99_999)
    return chance.choice(
        ["Novosibirsk", "Гречка", f"ORD-{number}", str(number), f"anna{number}@mail.example"]
    )


def logs(cases: Sequence[Case], seed: int) -> Iterator[Log]:
    chance = random.Random(seed)
    for case in cases:
        for number in range(LOGS_PER_CASE):
            secret, harmless = _secret(chance), _harmless(chance)
            values = str.maketrans({"§": secret, "‹": secret[:14], "›": secret[-14:], "¤": harmless})
            payload = case.payload or json.dumps({"note": "¤" if number % 2 else ""}, ensure_ascii=False)
            yield Log(
                case, case.message.translate(values), case.encode(payload.translate(values)), secret, harmless
            )
