"""Light, steady ingest that behaves like a log shipper: a batch is sent until it is acknowledged."""

import json
import random
import threading
from collections import Counter
from itertools import count

import httpx

# The first one's target honours Idempotency-Key, and the second one's applies whatever it is sent.
SERVICES = ("deduplicating", "plain")
PAUSE_SECONDS = 0.25
MAX_BATCH = 5


class Senders:
    def __init__(self, client: httpx.Client, seed: int, threads: int = 3) -> None:
        self.client = client
        self.acknowledged: set[str] = set()
        # By status; 0 stands for no answer.
        self.answers: Counter[int] = Counter()
        self.unpromised: list[str] = []
        self._numbers = count()
        self._finishing, self._abandoned = threading.Event(), threading.Event()
        self._threads = [
            threading.Thread(target=self._send, args=[random.Random(seed + at)], daemon=True)
            for at in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    def finish(self, seconds: float) -> None:
        """Gives the batches that are under way time to be acknowledged."""
        self._finishing.set()
        for thread in self._threads:
            thread.join(seconds)
        self._abandoned.set()

    def _send(self, chance: random.Random) -> None:
        while not self._finishing.wait(chance.uniform(0, 2 * PAUSE_SECONDS)):
            orders = [f"order-{next(self._numbers)}" for _ in range(chance.randint(1, MAX_BATCH))]
            body = json.dumps([_log(order, chance) for order in orders])
            while not self._taken(body, len(orders)):
                if self._abandoned.wait(PAUSE_SECONDS):
                    return
            self.acknowledged.update(orders)

    def _taken(self, body: str, size: int) -> bool:
        try:
            answer = self.client.post("/api/v1/error-logs", content=body)
        except httpx.TransportError:
            self.answers[0] += 1
            return False
        self.answers[answer.status_code] += 1
        if answer.status_code == 200 and answer.json()["accepted"] + answer.json()["duplicates"] == size:
            return True
        if answer.status_code != 503 or "Retry-After" not in answer.headers:
            self.unpromised.append(f"{answer.status_code} {answer.text[:200]}")
        return False


def _log(order: str, chance: random.Random) -> dict[str, object]:
    return {
        "event_id": order,
        "correlation_id": order,
        "service_name": chance.choice(SERVICES),
        "error_code": "ERR-702",
        "message": chance.choice(["База данных недоступна", "pool timed out", "deadlock detected"]),
        "request_context": {
            "user_id": f"usr_{chance.randrange(500)}",
            "method": "POST",
            "endpoint": "/orders",
        },
        # The secret makes every replay pass through the encrypted original.
        "raw_payload": {
            "order": order,
            "password": f"secret-of-{order}",
            "note": chance.randbytes(300).hex(),
        },
    }
