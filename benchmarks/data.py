"""Varied logs: many users, skewed groups, Cyrillic, stack traces, some secrets, and a long tail of sizes."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from uuid import UUID

USERS = 200_000
CODES = [
    "ERR-702",
    "ERR-924",
    "ERR-904",
    "ERR-701",
    "ERR-801",
    "ERR-902",
    "ERR-721",
    "ERR-999",
    "ERR-832",
    "ERR-901",
]
ROUTES = [
    "/fridge/add-by-text",
    "/fridge/shadow-cook",
    "/fridge/consume",
    "/voice-note",
    "/receipt-draft/confirm",
]
SERVICES = ["food_fastapi", "food_fastapi", "food_fastapi", "receipts", "inference"]
PRODUCTS = [
    "ГРЕЧКА",
    "молоко",
    "Сметана",
    "хлеб",
    "яблоки",
    "Сыр",
    "butter",
    "rice",
    "кефир",
    "творог",
    "eggs",
]
CAUSES = ["timeout", "deadlock", "overflow", "mismatch", "conflict", "refusal", "exhaustion", "corruption"]
PLACES = ["pantry", "ledger", "basket", "recipe", "invoice", "shelf", "catalog", "queue", "session", "upload"]
# 400 groups; the nth is n times rarer than the first.
GROUPS = [
    (
        SERVICES[n % 5],
        CODES[n % 10],
        ROUTES[n // 80],
        f"{CAUSES[n // 10 % 8]} while writing the {PLACES[n % 10]}",
    )
    for n in range(400)
]
_GROUP_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(GROUPS) + 1)))
_FRAME = '  File "/srv/app/{place}/service.py", line {line}, in save\n    await store.write({place}, rows)\n'


def log_record(chance: random.Random, when: datetime, *, products: int = 4) -> bytes:
    """About 1 KB with the default number of products. One in twenty holds a secret."""
    [(service, code, route, problem)] = chance.choices(GROUPS, cum_weights=_GROUP_WEIGHTS)
    reference = f"reg_{chance.randrange(10**8)}"
    items = [{"name": chance.choice(PRODUCTS), "grams": chance.randrange(2000)} for _ in range(products)]
    payload = {"registry_id": reference, "products": items, "price": chance.randrange(10**5) / 100}
    if chance.random() < 0.05:
        payload["refreshToken"] = f"{chance.getrandbits(128):x}"
    # The innermost frame decides the group.
    places = [*chance.choices(PLACES, k=2), f"{problem.split()[0]}_{route.rpartition('/')[2]}"]
    frames = (_FRAME.format(place=place, line=chance.randrange(400)) for place in places)
    record = {
        "timestamp": when.isoformat(timespec="milliseconds"),
        "correlation_id": str(UUID(int=chance.getrandbits(128), version=4)),
        "service_name": service,
        "error_code": code,
        "exception_class": "asyncpg.exceptions.PostgresError",
        "message": f"{problem} for {reference} after {chance.randrange(9000)} ms",
        "stack_trace": f"Traceback (most recent call last):\n{''.join(frames)}",
        "environment": "staging" if chance.random() < 0.05 else "production",
        "release": f"2.{when.toordinal() // 7 % 50}.0",
        "request_context": {
            "user_id": f"usr_{chance.randrange(USERS)}",
            "method": "POST",
            "endpoint": f"/api/v1{route}",
        },
        "raw_payload": payload,
    }
    return json.dumps(record, ensure_ascii=chance.random() < 0.5).encode()


def plain_records(count: int) -> Iterator[bytes]:
    """All about 1 KB, and dated now."""
    chance, now = random.Random(), datetime.now(UTC)
    return (log_record(chance, now) for _ in range(count))


def log_records(
    count: int,
    *,
    seed: int | None = None,
    until: datetime | None = None,
    over: timedelta = timedelta(seconds=1),
) -> Iterator[bytes]:
    """Evenly spread and in order. Payloads run from 100 bytes to, once in 100,000, about 1 MB."""
    chance = random.Random(seed)
    start = (until or datetime.now(UTC)) - over
    for index in range(count):
        products = min(int(0.3 / (chance.random() + 1e-9)) if chance.random() < 0.8 else 0, 25_000)
        yield log_record(chance, start + over * (index / count), products=products + chance.randrange(1, 4))
