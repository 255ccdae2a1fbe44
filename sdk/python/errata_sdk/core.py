"""The framework-free core that both middlewares call."""

import atexit
import hashlib
import json
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote

from errata_sdk.mappings import UNMAPPED, CodedError, Mappings, Verdict, unwrap
from errata_sdk.outbox import Outbox
from errata_sdk.portal import Portal
from errata_sdk.replay import InvalidReplayError, claims_replay, signing_keys, verify_replay
from errata_sdk.report import SAFE_HEADERS, Request, describe, is_refusal
from errata_sdk.spool import Spool
from errata_sdk.worker import Worker

logger = logging.getLogger("errata_sdk")

PROBE_ROUTES = ("/health", "/healthz", "/livez", "/readyz", "/metrics")
# The longest that a failure's answer waits for its report to reach the disk.
SAVE_SECONDS = 1
_COLD_START_SECONDS = 1


class Errata:
    """A service's link to the portal. Text options left out are read from `ERRATA_*` variables."""

    def __init__(
        self,
        service: str | None = None,
        *,
        url: str | None = None,
        key: str | None = None,
        replay_secret: str | None = None,
        environment: str | None = None,
        release: str | None = None,
        spool_dir: str | Path | None = None,
        max_spool_bytes: int = 512 * 2**20,
        max_body_bytes: int = 10_000_000,
        extra_headers: Iterable[str] = (),
        ignore_routes: Iterable[str] = PROBE_ROUTES,
    ) -> None:
        service = _setting(service, "SERVICE")
        if not service:
            raise ValueError("Pass the service's name to Errata(), or set ERRATA_SERVICE.")
        url = _setting(url, "URL")
        self._portal = Portal(url, _setting(key, "KEY"))
        self._replay_secret = _setting(replay_secret, "REPLAY_SECRET")
        if self._replay_secret:
            signing_keys(self._replay_secret)
        environment = _setting(environment, "ENVIRONMENT")
        origin = {
            "service_name": service,
            "environment": environment,
            "release": _setting(release, "RELEASE"),
        }
        self._origin = {name: value for name, value in origin.items() if value}
        directory = _setting(spool_dir, "SPOOL_DIR") or _default_spool_dir(service, url, environment)
        self.spool = Spool(Path(directory).absolute(), max_spool_bytes)
        self.max_body_bytes = max_body_bytes
        self._kept_headers = SAFE_HEADERS | {name.lower() for name in extra_headers}
        self._ignored_routes = frozenset(ignore_routes)
        self._workers: dict[int, Worker] = {}

    def start(self) -> Worker:
        """Starts this process's thread if it has none. A forked child gets its own."""
        pid = os.getpid()
        if worker := self._workers.get(pid):
            return worker
        candidate = Worker(self.spool, self._portal, Outbox(self.spool, self._portal, self._origin))
        worker = self._workers.setdefault(pid, candidate)
        if worker is candidate:
            worker.start()
            atexit.register(self.close)
        return worker

    def close(self, timeout_seconds: float = 2) -> None:
        """Tries a last delivery and stops the thread. Called for you at shutdown."""
        if worker := self._workers.pop(os.getpid(), None):
            atexit.unregister(self.close)
            worker.stop(timeout_seconds)

    @property
    def lost(self) -> int:
        """How many reports this process could not put in the spool."""
        return self.start().outbox.lost

    def mappings(self) -> Mappings:
        """On the very first start, with nothing cached, waits a moment for the portal."""
        worker = self.start()
        if not worker.mappings_tried.wait(_COLD_START_SECONDS):
            worker.mappings_tried.set()
        return worker.mappings

    def count(self, method: str, route_or_path: str) -> None:
        """The portal makes a route of a path as it does for a log, so a failure meets its attempt."""
        if method != "OPTIONS" and route_or_path not in self._ignored_routes:
            self.start().count(route_or_path)

    def expects_replay(self, headers: Mapping[str, str]) -> bool:
        return bool(self._replay_secret) and claims_replay(headers)

    def admit_replay(self, request: Request) -> tuple[int, bytes] | None:
        """Marks the request as a verified replay, or returns the status and body that refuse it."""
        if request.body is None:
            return 413, _answer(request, detail="The replay is over max_body_bytes or did not arrive whole.")
        try:
            request.context.replay = verify_replay(
                method=request.method,
                target=request.target,
                headers=request.headers,
                body=request.body,
                secret=self._replay_secret,
            )
        except InvalidReplayError as error:
            logger.warning("Refused a replay: %s", error)
            return 401, _answer(request, detail=str(error))
        return None

    def fail(
        self, request: Request, error: BaseException, *, maybe_applied: bool = False
    ) -> tuple[int, bytes]:
        """Reports an exception, and returns the status and body to answer with.

        Work that may be committed gets no mapped code, since a code can promise a rollback.
        """
        error = unwrap(error)
        verdict = UNMAPPED if maybe_applied else self.mappings().for_exception(error, request.route_or_path)
        self._report(request, verdict, error)
        # The exception stops here, so the server will not log it.
        level = logging.INFO if isinstance(error, CodedError) or is_refusal(verdict.status) else logging.ERROR
        logger.log(level, "%s on %s %s", verdict.code, request.method, request.route_or_path, exc_info=error)
        return verdict.status, _answer(request, error_code=verdict.code)

    def fail_after_answering(self, request: Request, error: BaseException, status: int) -> None:
        """As `fail` with `maybe_applied`, when the caller has already been given `status`."""
        self._report(request, Verdict(UNMAPPED.code, status), unwrap(error))

    def report_response(self, request: Request, status: int) -> None:
        if request.route_or_path not in self._ignored_routes:
            self._report(request, self.mappings().for_response(status, request.route_or_path), None)

    def _report(self, request: Request, verdict: Verdict, error: BaseException | None) -> None:
        try:
            fields = describe(request, verdict, error, self._kept_headers)
            request.saving = self.start().outbox.add_log(
                fields, expendable=verdict.status == 404 or is_refusal(verdict.status)
            )
        except Exception:
            logger.exception("A failure report was LOST.")


def _answer(request: Request, **members: str | None) -> bytes:
    return json.dumps({**members, "correlation_id": request.context.correlation_id}).encode()


def _setting(given: str | Path | None, name: str) -> str:
    return str(os.environ.get(f"ERRATA_{name}", "") if given is None else given).strip()


def _default_spool_dir(service: str, url: str, environment: str) -> Path:
    # Staging and production on one host must not send each other's reports.
    destination = hashlib.sha256(f"{url} {environment}".encode()).hexdigest()[:8]
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state, "errata-sdk", f"{quote(service, safe='')}-{destination}")
