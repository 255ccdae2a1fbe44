"""Whether an operation may be sent, and whether without a person. The preview and the claim both ask here."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import cached_property

from errors.base.access.models import Application
from errors.ingest.work import READS
from errors.logs.models import STANDS_APART, WorkState
from errors.logs.routes import RouteList
from errors.registry.live import live_codes
from replay.deadletters.models import DeadLetterSource
from replay.models import Operation, State, Target
from replay.models.operations import SEVERAL_HOSTS
from replay.operations.requests import Request, message_for
from replay.successes.reporting import Reports
from replay.targets.transports import Transport, check_message, transport_of
from replay.transport.exceptions import RefusedError


def is_parked(operation: Operation, target: Target | None) -> bool:
    return target is not None and operation.reopened >= target.max_attempts


def honours_key(target: Target, operation: Operation, *, at: datetime) -> bool:
    """Whether a request that leaves now is sure to arrive while the target still remembers its key."""
    if not target.idempotent or target.is_kafka:
        return False
    first_use = operation.first_at if _has_original_key(operation) else operation.key_sent_at
    arrives_by = at + timedelta(seconds=target.timeout_seconds)
    return arrives_by < (first_use or at) + timedelta(hours=target.idempotency_window_hours)


def _has_original_key(operation: Operation) -> bool:
    return operation.keyed and not (operation.edited or operation.rekeyed)


def state_obstacle(operation: Operation, *, force: bool) -> str:
    """What keeps a new job from taking it."""
    if operation.is_reserved:
        return "in_another_job"
    if operation.state in (State.IN_DOUBT, State.DISMISSED, State.RECOVERED, State.SUPERSEDED):
        return str(operation.state)
    return "delivered" if operation.state == State.DELIVERED and not force else ""


def _work_obstacle(operation: Operation, target: Target | None) -> str:
    """Only lost work is sent. An idempotency key does not protect partial work: none was stored under it."""
    if operation.method in READS and not (target and target.replay_reads):
        return WorkState.READ.value
    if operation.work_state in (*STANDS_APART, WorkState.NOT_FOUND):
        return operation.work_state
    if operation.work_state == WorkState.MAYBE_APPLIED and operation.doubt:
        return operation.work_state
    return operation.withheld


class Rules:
    """One application's policy as it stands now. Each method gives a key of REASONS, or "" for yes."""

    def __init__(self, application: Application) -> None:
        self.application = application
        self.codes = live_codes(application.pk)
        self.masker = application.masker()
        self._never = RouteList(application.never_replay_routes, prefix=application.path_prefix)
        self._transports: dict[int, Transport] = {}

    @cached_property
    def _targets(self) -> dict[tuple[str, str], list[Target]]:
        found = defaultdict(list)
        for target in Target.objects.filter(application=self.application):
            found[target.service_name, target.kind].append(target)
        return found

    @cached_property
    def reports(self) -> Reports:
        return Reports(self.application)

    @cached_property
    def redriven_services(self) -> set[str]:
        sources = DeadLetterSource.objects.filter(application=self.application, redrive=True)
        return set(sources.values_list("service_name", flat=True))

    def target_of(self, operation: Operation) -> Target | None:
        return self.target_for(operation.service_name, operation.environment, operation.kind)

    def target_for(self, service_name: str, environment: str, kind: str) -> Target | None:
        return next(
            (each for each in self._targets.get((service_name, kind), ()) if each.takes(environment)), None
        )

    def tells_hosts_apart(self, operation: Operation) -> bool:
        target = self.target_of(operation)
        return target is not None and target.serves_hosts

    def obstacle(self, operation: Operation, target: Target | None, request: Request | None) -> str:
        reason = self.policy_obstacle(operation, target, request)
        if reason or target is None or request is None:
            return reason
        if target.id not in self._transports:
            self._transports[target.id] = transport_of(target)
        try:
            check_message(self._transports[target.id], message_for(operation, request))
        except RefusedError as refusal:
            return refusal.reason
        return ""

    def policy_obstacle(self, operation: Operation, target: Target | None, request: Request | None) -> str:
        """Enough for a claim, since the transport checks the destination itself before it sends."""
        if operation.no_replay:
            return operation.no_replay
        if "never" in self._policies(operation):
            return "policy"
        if request is None:
            return "expired"
        if self._never.holds(route=operation.route, endpoint=request.exact.endpoint):
            return "route"
        if reason := _work_obstacle(operation, target):
            return reason
        served = (operation.service_name, operation.kind)
        if (
            target is None
            or (target.service_name, target.kind) != served
            or not target.takes(operation.environment)
        ):
            return "no_environment" if self._targets.get(served) else "no_target"
        if target.serves_hosts and operation.host == SEVERAL_HOSTS:
            return "several_hosts"
        borrows_authority = not (request.exact.user_id or target.is_kafka) and target.has_credentials
        return (
            "anonymous"
            if borrows_authority and not target.is_open_to_anonymous(request.exact.endpoint)
            else ""
        )

    def repeat_risk(self, operation: Operation, target: Target, *, at: datetime) -> str:
        """Why the target might apply it although the user has already done it again."""
        if not _has_original_key(operation) or operation.derived_key:
            return "no_key"
        if not target.idempotent:
            return "not_idempotent"
        return "" if honours_key(target, operation, at=at) else "key_forgotten"

    def why_not_automatic(self, operation: Operation, target: Target | None, *, at: datetime) -> str:
        if target is None:
            return "no_target"
        reasons = {
            "imported": operation.imported,
            "kept_back": operation.kept_back,
            "invalid": operation.work_state == WorkState.INVALID,
            "needs_edit": operation.base_state == State.REJECTED,
            "automatic_paused": target.automatic_paused,
        }
        if operation.dead_letter:
            reasons["parked"] = is_parked(operation, target)
            reasons["redrive_off"] = operation.service_name not in self.redriven_services
        else:
            reasons["manual_policy"] = self._policies(operation) != {"automatic"}
            reasons["no_consent"] = not target.automatic
            reasons["too_old"] = at - operation.first_at > timedelta(hours=target.automatic_max_age_hours)
            reasons["derived_key"] = operation.derived_key
            if not set(operation.error_codes) <= set(target.waived_codes):
                risk = self.repeat_risk(operation, target, at=at)
                reasons[risk] = bool(risk)
        return next((reason for reason, applies in reasons.items() if applies), "")

    def _policies(self, operation: Operation) -> set[str]:
        codes = self.codes
        return {codes[code].replay_policy if code in codes else "manual" for code in operation.error_codes}
