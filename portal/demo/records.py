"""One hour of a demo service, as the records that it and its phones would send."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Any
from uuid import UUID

from portal.demo.failures import Failure

HOUR = timedelta(hours=1)
RETRY_DELAYS_SECONDS = (0, 2, 6, 14)
# By hour of the day, UTC.
BUSYNESS = (2, 1, 1, 3, 8, 13, 15, 13, 12, 14, 15, 12, 11, 13, 16, 19, 20, 17, 13, 9, 6, 4, 3, 2)
SUCCESSES_PER_DAY = 1800
PHONES = [("android", "14", "Galaxy A54"), ("android", "13", "Redmi Note 12"), ("ios", "18.2", "iPhone 14")]
TRACE = """Traceback (most recent call last):
  File "/srv/app/middleware.py", line 41, in __call__
    await self.app(scope, receive, send)
  File "/srv/app/routes/{module}.py", line 88, in {action}
    return await service.{action}(user, body)
  File "/srv/app/services/{module}.py", line 132, in {action}
    await connection.execute(SAVE, user.id, *body.values())
{exception}: {message}"""


@dataclass
class Hour:
    service: str
    start: datetime
    now: datetime
    chance: Random
    logs: list[bytes] = field(default_factory=list)
    mobile_logs: list[bytes] = field(default_factory=list)
    counts: list[bytes] = field(default_factory=list)

    @property
    def end(self) -> datetime:
        return min(self.start + HOUR, self.now)

    def fill(self, failures: Sequence[Failure]) -> None:
        hours_ago = (self.now - self.start) // HOUR
        length = (self.end - self.start) / HOUR
        share = length * BUSYNESS[self.start.hour] / sum(BUSYNESS)
        attempts = Counter({failure.route: int(SUCCESSES_PER_DAY * share) for failure in failures})
        for failure in failures:
            extra = sum(
                rate for began, hours, rate in failure.incidents if began - hours < hours_ago <= began
            )
            for when in self._moments(failure.per_day * share + extra * length):
                attempts[failure.route] += self._fail(failure, when)
        for when in self._moments(30 * share):
            self._phone_log(when, self._uuid(), self.chance.choice(failures).screen or "Home")
        for route, count in attempts.items():
            # At the hour's end, so that a window that opens within the hour has its attempts.
            minute = max(self.end - timedelta(seconds=1), self.start).isoformat()
            self.counts.append(
                _json(service_name=self.service, endpoint=route, minute=minute, attempts=count)
            )

    def _moments(self, expected: float) -> Iterator[datetime]:
        for _ in range(int(expected * self.chance.uniform(0.6, 1.4) + self.chance.random())):
            yield self.start + (self.end - self.start) * self.chance.random()

    def _uuid(self) -> str:
        return str(UUID(int=self.chance.getrandbits(128), version=4))

    def _fail(self, failure: Failure, when: datetime) -> int:
        """Adds the logs of one tap, and returns how many tries it took."""
        chance = self.chance
        context = {"user_id": f"usr_{int(chance.triangular(100, 999, 200))}", "method": "POST"}
        context |= {"endpoint": f"/api/v1{failure.route}", "idempotency_key": self._uuid()}
        payload = failure.payload(chance)
        module, action = (part.replace("-", "_") for part in (failure.route.split("/")[at] for at in (1, -1)))
        delays = RETRY_DELAYS_SECONDS[: chance.randint(2, 4) if failure.retried else 1]
        for delay in delays:
            correlation_id = self._uuid()
            message = failure.message.format(n=chance.randrange(1000, 4000))
            log = _json(
                timestamp=(when + timedelta(seconds=delay)).isoformat(),
                correlation_id=correlation_id,
                service_name=self.service,
                error_code=failure.code,
                exception_class=failure.exception,
                message=message,
                stack_trace=TRACE.format(
                    module=module, action=action, exception=failure.exception, message=message
                ),
                http_status=failure.status,
                environment="production",
                release=f"2.{14 - (self.now - when + 163 * HOUR).days // 7}.0",
                screen=failure.screen,
                request_context=context,
                raw_payload=payload,
            )
            self.logs.append(log)
        if failure.screen and chance.random() < 0.25:
            shown_at = when + timedelta(seconds=delays[-1] + 0.4)
            self._phone_log(shown_at, correlation_id, failure.screen, failure)
        return len(delays)

    def _phone_log(
        self, when: datetime, correlation_id: str, screen: str, failure: Failure | None = None
    ) -> None:
        trouble = (
            "server" if failure else self.chance.choice(["offline"] * 4 + ["weak"] * 2 + ["storage", "crash"])
        )
        details: dict[str, Any] = {
            "offline": {"local_error_code": "RN-NET-04", "system_message": "Network request failed"},
            "weak": {"local_error_code": "RN-NET-02", "system_message": "The request timed out"},
            "storage": {"local_error_code": "RN-FS-01", "system_message": "ENOSPC: no space left on device"},
            "crash": {"local_error_code": "RN-JS-01", "system_message": "undefined is not an object"},
            "server": {
                "local_error_code": "RN-API-01",
                "system_message": "The server answered with an error",
            },
        }[trouble]
        if failure:
            details |= {"http_status": failure.status, "error_code": failure.code}
        platform, os_version, model = self.chance.choice(PHONES)
        log = _json(
            timestamp=when.isoformat(),
            correlation_id=correlation_id,
            client_application={
                "version": self.chance.choice(["3.8.1", "3.9.0", "3.9.0"]),
                "environment": "production",
            },
            device_telemetry={
                "platform": platform,
                "os_version": os_version,
                "device_model": model,
                "battery_level": self.chance.randrange(25, 100) / 100,
                "is_charging": False,
                "storage_available_mb": 3 if trouble == "storage" else self.chance.randrange(2000, 60_000),
            },
            network_state={
                "connection_type": "none" if trouble == "offline" else "cellular",
                "signal_strength_dbm": -118
                if trouble in ("offline", "weak")
                else -self.chance.randrange(60, 90),
                "is_internet_reachable": trouble != "offline",
            },
            error_details=details | {"screen": screen, "action": "submit"},
        )
        self.mobile_logs.append(log)


def _json(**record: Any) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode()
