"""Whether an operation may be sent, and whether without a person. The preview and the claim both ask here."""

from datetime import datetime, timedelta
from functools import cached_property

from errors.access.models import Application
from errors.logs.routes import RouteList
from errors.registry.live import live_codes
from replay.deadletters.models import DeadLetterSource
from replay.models import Operation, State, Target
from replay.operations.reopening import is_parked
from replay.operations.requests import Request, message_for
from replay.targets.transports import check_message
from replay.transport.exceptions import RefusedError


def honours_key(target: Target, operation: Operation, *, at: datetime) -> bool:
    """Whether a request that leaves now is sure to arrive while the target still remembers its key."""
    if not target.idempotent or target.is_kafka:
        return False
    first_use = operation.first_at if operation.keyed and not operation.edited else operation.key_sent_at
    arrives_by = at + timedelta(seconds=target.timeout_seconds)
    return arrives_by < (first_use or at) + timedelta(hours=target.idempotency_window_hours)


def state_obstacle(operation: Operation, *, force: bool) -> str:
    """What keeps a new job from taking it."""
    if operation.is_reserved:
        return "in_another_job"
    if operation.state in (State.IN_DOUBT, State.DISMISSED):
        return str(operation.state)
    return "delivered" if operation.state == State.DELIVERED and not force else ""


class Rules:
    """One application's policy as it stands now. Each method gives a key of REASONS, or "" for yes."""

    def __init__(self, application: Application) -> None:
        self.application = application
        self.codes = live_codes(application.pk)
        self.masker = application.masker()
        self._never = RouteList(application.never_replay_routes, prefix=application.path_prefix)

    @cached_property
    def targets(self) -> dict[tuple[str, bool], Target]:
        targets = Target.objects.filter(application=self.application)
        return {(target.service_name, target.is_kafka): target for target in targets}

    @cached_property
    def redriven_services(self) -> set[str]:
        sources = DeadLetterSource.objects.filter(application=self.application, redrive=True)
        return set(sources.values_list("service_name", flat=True))

    def target_of(self, operation: Operation) -> Target | None:
        return self.targets.get((operation.service_name, operation.dead_letter))

    def obstacle(self, operation: Operation, target: Target | None, request: Request | None) -> str:
        reason = self.policy_obstacle(operation, target, request)
        if reason or target is None or request is None:
            return reason
        try:
            check_message(target, message_for(operation, request))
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
        served = target and (target.service_name, target.is_kafka)
        return "" if served == (operation.service_name, operation.dead_letter) else "no_target"

    def repeat_risk(self, operation: Operation, target: Target, *, at: datetime) -> str:
        """Why the target might apply it although the user has already done it again."""
        if not operation.keyed or operation.edited:
            return "no_key"
        if not target.idempotent:
            return "not_idempotent"
        return "" if honours_key(target, operation, at=at) else "key_forgotten"

    def why_not_automatic(self, operation: Operation, target: Target | None, *, at: datetime) -> str:
        if target is None:
            return "no_target"
        reasons = {
            "imported": operation.imported,
            "needs_edit": operation.resting == State.REJECTED,
            "automatic_paused": target.automatic_paused,
        }
        if operation.dead_letter:
            reasons["parked"] = is_parked(operation, target)
            reasons["redrive_off"] = operation.service_name not in self.redriven_services
        else:
            reasons["manual_policy"] = self._policies(operation) != {"automatic"}
            reasons["no_consent"] = not target.automatic
            reasons["too_old"] = at - operation.first_at > timedelta(hours=target.automatic_max_age_hours)
            if not set(operation.error_codes) <= set(target.waived_codes):
                risk = self.repeat_risk(operation, target, at=at)
                reasons[risk] = bool(risk)
        return next((reason for reason, applies in reasons.items() if applies), "")

    def _policies(self, operation: Operation) -> set[str]:
        codes = self.codes
        return {codes[code].replay_policy if code in codes else "manual" for code in operation.error_codes}
