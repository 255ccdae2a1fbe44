"""The framework-free core that both middlewares call."""

import asyncio
import atexit
import hashlib
import json
import logging
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from errata_sdk import sqlalchemy_writes
from errata_sdk.captured import describe_captured
from errata_sdk.chains import seed_of
from errata_sdk.context import current
from errata_sdk.exchange import Exchange
from errata_sdk.handled import examine, with_members
from errata_sdk.headers import REPLAY_HEADER, HeaderFilter, lower_case, tenant_names
from errata_sdk.mappings import UNMAPPED, CodedError, Mappings, Verdict, unwrap
from errata_sdk.portal import Portal
from errata_sdk.replay import InvalidReplayError, claims_replay, signing_keys, verify_replay
from errata_sdk.report import READS, Failure, Request, describe, is_refusal
from errata_sdk.spool import Spool
from errata_sdk.successes import entry_of
from errata_sdk.work import Applied
from errata_sdk.worker import Worker

logger = logging.getLogger("errata_sdk")

PROBE_ROUTES = ("/health", "/healthz", "/livez", "/readyz", "/metrics")
# The longest that a failure's answer waits for its report to reach the disk.
SAVE_SECONDS = 1
_COLD_START_SECONDS = 1
_MAX_WAITING_CAPTURES = 20

# By process id. A test suite builds its application for every test, and must not gain threads each time.
_workers_by_link: dict[tuple[object, ...], dict[int, Worker]] = {}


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
        secret_headers: Iterable[str] = (),
        ignore_routes: Iterable[str] = PROBE_ROUTES,
        ignore_tables: Iterable[str] = (),
    ) -> None:
        service = _setting(service, "SERVICE")
        if not service:
            raise ValueError("Pass the service's name to Errata(), or set ERRATA_SERVICE.")
        self.service = service
        url, key = _setting(url, "URL"), _setting(key, "KEY")
        self._portal = Portal(url, key)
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
        self.ignored_tables = _names(ignore_tables, "ignore_tables") | {"django_session"}
        self._header_filter = HeaderFilter(
            lower_case(extra_headers), _names(secret_headers, "secret_headers")
        )
        self._ignored_routes = frozenset(ignore_routes)
        link = (self.spool.path, max_spool_bytes, url, key, *self._origin.items())
        self._workers = _workers_by_link.setdefault(link, {})
        sqlalchemy_writes.watch()

    def start(self) -> Worker:
        """Starts this process's threads if it has none. A forked child gets its own."""
        pid = os.getpid()
        if worker := self._workers.get(pid):
            return worker
        candidate = Worker(self.spool, self._portal, self._origin)
        worker = self._workers.setdefault(pid, candidate)
        if worker is candidate:
            worker.start()
            atexit.register(self.close)
        return worker

    def close(self, timeout_seconds: float = 2) -> None:
        """Tries a last delivery and stops the threads. Called for you at shutdown."""
        if worker := self._workers.pop(os.getpid(), None):
            atexit.unregister(self.close)
            worker.stop(timeout_seconds)

    @property
    def lost(self) -> int:
        """How many reports this process could not put in the spool."""
        return self.start().outbox.lost

    def mappings(self) -> Mappings:
        """On the very first start, with nothing cached, waits a moment for the portal."""
        mappings = self.start().mappings
        if not mappings.tried.wait(_COLD_START_SECONDS):
            mappings.tried.set()
        return mappings.current

    async def wait_for_mappings(self) -> None:
        """After this, `mappings` does not wait."""
        if not self.start().mappings.tried.is_set():
            await asyncio.to_thread(self.mappings)

    def capture(self, error: BaseException | None = None, *, code: str | None = None) -> None:
        """Reports an exception that was caught; by default, the one being handled."""
        error = sys.exception() if error is None else error
        if not isinstance(error, BaseException):
            raise TypeError("capture needs an exception, or to be called in an `except` block.")
        self.report_caught(error, {"error_code": code})

    def report_caught(self, error: BaseException | None, fields: Mapping[str, Any]) -> None:
        """Never raises. Within a request it waits for the answer, so that one failure makes one log."""
        try:
            context = current.get()
            exchange = context and context.exchange
            error = error and unwrap(error)
            if error and not fields.get("error_code"):
                verdict = self.mappings().for_exception(error, exchange.route_or_path() if exchange else "")
                fields = {**fields, "error_code": None if verdict is UNMAPPED else verdict.code}
            captured = describe_captured(error, context, fields)
            waiting = exchange.captured if exchange and exchange.errata._workers is self._workers else None
            if exchange and waiting is not None and len(waiting) < _MAX_WAITING_CAPTURES:
                exchange.captured += (captured,)
            else:
                self.start().outbox.add_log(captured.fields, expendable=True)
        except Exception:
            logger.exception("A failure report was LOST.")

    def send_captured(self, request: Request) -> None:
        """Sends what waited for the answer, which is now known not to tell of it."""
        exchange: Exchange = request.context.exchange
        waiting, exchange.captured = exchange.captured, None
        known: dict[str, Any] = {"during": f"{request.method} {request.route_or_path}"}
        if request.user_id:
            known["request_context"] = {"user_id": request.user_id}
        for captured in waiting or ():
            self.start().outbox.add_log(captured.fields | known, expendable=True)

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
        mappings = self.mappings()
        signs_no_headers = self.start().mappings.is_known and mappings.replay is None
        try:
            request.context.replay = verify_replay(
                method=request.method,
                target=request.target,
                headers=request.headers,
                body=request.body,
                secret=self._replay_secret,
                tenant_headers=None if signs_no_headers else mappings.tenant_list,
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
        self._report(
            request, Failure(verdict, error), _applied(request, at_least="maybe" if maybe_applied else None)
        )
        # The exception stops here, so the server will not log it.
        level = logging.INFO if isinstance(error, CodedError) or is_refusal(verdict.status) else logging.ERROR
        logger.log(level, "%s on %s %s", verdict.code, request.method, request.route_or_path, exc_info=error)
        return verdict.status, _answer(request, error_code=verdict.code)

    def fail_after_answering(self, request: Request, error: BaseException, status: int) -> None:
        """As `fail` with `maybe_applied`, when the caller has already been given `status`."""
        answered: Applied | None = "yes" if 200 <= status < 300 else "maybe" if status in (302, 303) else None
        self._report(
            request, Failure(Verdict(UNMAPPED.code, status), unwrap(error)), _applied(request, answered)
        )

    def is_business_error(self, error: BaseException) -> bool:
        """Such an exception is an answer, and no crash for Sentry or OpenTelemetry to hear of."""
        error = unwrap(error)
        return isinstance(error, CodedError) and self.mappings().for_exception(error, "").status < 500

    def examine(self, request: Request, status: int, *, can_amend: bool) -> Failure | None:
        """What to report of the service's own answer of 400 or more, if anything."""
        route, exchange = request.route_or_path, request.context.exchange
        if route in self._ignored_routes:
            return None
        error = exchange.noted
        if error is None and status >= 500:
            # The last one caught is the likely cause, which is too little to change the answer for.
            error = next((each.error for each in reversed(exchange.captured or ()) if each.error), None)
            can_amend = False
        failure = examine(self.mappings(), route, status, error)
        if not can_amend:
            failure = failure._replace(verdict=Verdict(failure.verdict.code, status), amends_answer=False)
        return None if failure.stage and request.method == "OPTIONS" else failure

    def report_answer(self, request: Request, failure: Failure) -> None:
        # No exception is on its way to roll an open transaction back.
        self._report(request, failure, _applied(request, may_still_commit=True))

    def report_success(self, request: Request) -> None:
        """Notes a write that succeeded, and never raises. Call it before the answer leaves."""
        context, headers, route = request.context, request.headers, request.route_or_path
        if context.work is None or route in self._ignored_routes or self._is_replay(request):
            return
        worker = self.start()
        try:
            if (rules := worker.mappings.current.replay) is None:
                # Until the portal has said which headers name the tenant, any may.
                kept = self._header_filter.reportable(headers, ())
            elif rules.is_never_replayed(route):
                return
            else:
                kept = self._header_filter.host_and_tenant(headers, rules.tenant_headers)
            worker.reporter.journal.append(entry_of(request, context.work.started_at, kept))
        except Exception as error:
            worker.reporter.drop(str(error))

    def tenant_of(self, request: Request) -> dict[str, str]:
        """Waits as `mappings` does, since the list of tenant headers comes with them."""
        return _tenant(request.headers, self.mappings())

    def reportable(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Without credentials. Names are lower case."""
        return self._header_filter.reportable(headers, self.start().mappings.current.tenant_list)

    def seed(self, request: Request) -> str:
        headers = request.headers
        tenant = _tenant(headers, self.start().mappings.current)
        return seed_of(
            method=request.method, target=request.target, headers=headers, user=request.user_id, tenant=tenant
        )

    def _is_replay(self, request: Request) -> bool:
        """With no secret to check it, the header is believed: a replay must not pass for new work."""
        return bool(request.context.replay) if self._replay_secret else REPLAY_HEADER in request.headers

    def _report(self, request: Request, failure: Failure, applied: Applied | None) -> None:
        verdict, exchange = failure.verdict, request.context.exchange
        if exchange and exchange.captured:
            exchange.captured = tuple(
                each for each in exchange.captured if not each.is_part_of(failure.error)
            )
        is_refused = is_refusal(verdict.status)
        if applied in ("maybe", "yes") and verdict.status != 401:
            request.outcome = "maybe"
        try:
            worker = self.start()
            headers = self.reportable(request.headers)
            # A replay's signature is a credential, and the portal would believe a false replay's id.
            headers.pop("webhook-signature" if self._is_replay(request) else REPLAY_HEADER, None)
            fields = describe(request, failure, headers, applied)
            expendable = verdict.status == 404 or is_refused or bool(failure.stage)
            request.saving = worker.outbox.add_log(fields, expendable=expendable)
        except Exception:
            logger.exception("A failure report was LOST.")
        is_failed_write = request.method not in READS and (failure.error is not None or verdict.status >= 500)
        if request.saving and is_failed_write and not (is_refused or failure.stage):
            request.outcome = request.outcome or "lost"


def amended(request: Request, failure: Failure, body: bytes, headers: Mapping[str, str]) -> bytes:
    members = {"error_code": failure.verdict.code, "correlation_id": request.context.correlation_id}
    return with_members(body, headers, members)


def _tenant(headers: Mapping[str, str], mappings: Mappings) -> dict[str, str]:
    return {name: headers[name] for name in tenant_names(tuple(headers), mappings.tenant_list)}


def _applied(
    request: Request, at_least: Applied | None = None, *, may_still_commit: bool = False
) -> Applied | None:
    work = request.context.work
    seen = work.applied(may_still_commit=may_still_commit) if work else None
    return "yes" if seen == "yes" else at_least or seen


def _names(given: Iterable[str], option: str) -> frozenset[str]:
    if isinstance(given, str):
        raise ValueError(f"{option} must be a list of names, such as [{given!r}].")
    return lower_case(given)


def _answer(request: Request, **members: str | None) -> bytes:
    return json.dumps({**members, "correlation_id": request.context.correlation_id}).encode()


def _setting(given: str | Path | None, name: str) -> str:
    return str(os.environ.get(f"ERRATA_{name}", "") if given is None else given).strip()


def _default_spool_dir(service: str, url: str, environment: str) -> Path:
    # Staging and production on one host must not send each other's reports.
    destination = hashlib.sha256(f"{url} {environment}".encode()).hexdigest()[:8]
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state, "errata-sdk", f"{quote(service, safe='')}-{destination}")
