"""Creates, changes and removes targets."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from msgspec.structs import replace

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.problems import Conflict, Invalid
from errors.base.core.webhooks import decode_secret, generate_secret
from errors.registry.codes import canonical_code
from replay.celery.config import CeleryTarget
from replay.deadletters.connections import changed_connection
from replay.deadletters.models import DeadLetterSource
from replay.kafka.config import KafkaConnection, KafkaTarget
from replay.models import Job, JobState, Kind, Target
from replay.models.secrets import Secrets
from replay.targets.time_limits import broken_links
from replay.targets.transports import NO_KAFKA, Transport, has_kafka, transport_of
from replay.transactions.unit_of_work import replay_transaction
from replay.transport.credentials import parse_auth
from replay.transport.exceptions import InvalidSettingError
from replay.transport.target import check_globs

PACE = ("timeout_seconds", "rate_per_second", "concurrency", "max_attempts")
COMMON = (*PACE, "automatic_every_minutes", "needs_approval")
# A dead letter has no environment and no key, and its source says whether it goes back automatically.
_NOT_KAFKA = (
    *("environments", "ca_certificates", "idempotent", "idempotency_window_hours"),
    *("automatic", "automatic_max_age_hours", "waived_codes"),
)
SETTINGS_OF: dict[str, tuple[str, ...]] = {
    Kind.HTTP: (
        *("base_url", "health_path", "applied_path", "allowed_paths", "allowed_methods", "anonymous_paths"),
        *("replay_reads", "extra_headers", "serves_hosts", "failure_rules", *_NOT_KAFKA, *COMMON),
    ),
    Kind.KAFKA: ("allowed_topics", "partitioner", *COMMON),
    Kind.CELERY: ("allowed_tasks", "result_timeout_seconds", *_NOT_KAFKA, *COMMON),
}
SETTINGS = tuple(dict.fromkeys(name for names in SETTINGS_OF.values() for name in names))
# Given with the settings, and never shown.
SECRET_OF: dict[str, str] = {Kind.HTTP: "auth", Kind.KAFKA: "connection", Kind.CELERY: "broker_url"}


def create_target(actor: Actor, values: Mapping[str, Any]) -> tuple[Target, str]:
    """Takes `service_name`, `kind`, its settings and its secret. Returns a signing secret that it made."""
    actor.require(Target.access.change)
    target = Target(application=actor.application, service_name=values["service_name"])
    target.kind = values.get("kind", target.kind)
    with replay_transaction(actor.application.pk):
        needs_secret = target.kind == Kind.HTTP and not values.get("signing_secret")
        secrets = Secrets(signing=(generate_secret(),) if needs_secret else ())
        if target.is_kafka and not values.get("connection"):
            values = {**values, "connection": _source_connection(target)}
        _apply(target, secrets, values)
        audit(actor, "target.create", target, after=_audited(target, values))
    return target, "".join(secrets.signing)


def change_target(actor: Actor, target_id: int, values: Mapping[str, Any]) -> Target:
    """What is not given stays. `auth` is replaced whole."""
    actor.require(Target.access.change)
    with replay_transaction(actor.application.pk):
        target = actor.get(Target.objects.all(), pk=target_id)
        if any(
            values.get(name, getattr(target, name)) != getattr(target, name)
            for name in ("service_name", "kind")
        ):
            raise Invalid(_("A target keeps its service and kind. Create another one."))
        before = _audited(target, {})
        if values.get("rate_per_second", target.rate_per_second) != target.rate_per_second:
            target.next_send_at = None
        _apply(target, Secrets.unsealed(target.secrets), values)
        audit(actor, "target.change", target, before=before, after=_audited(target, values))
    return target


def delete_target(actor: Actor, target_id: int) -> None:
    actor.require(Target.access.change)
    with replay_transaction(actor.application.pk):
        target = actor.get(Target.objects.all(), pk=target_id)
        jobs = Job.objects.filter(target_ids__contains=[target.pk], started_at__isnull=False)
        if any(job.remaining for job in jobs.exclude(state=JobState.FINISHED).only("counts")):
            raise Conflict(_("A job still sends to this target. Cancel it first."))
        audit(actor, "target.delete", target, before=_audited(target, {}))
        target.delete()


def rotate_secret(actor: Actor, target_id: int) -> str:
    """Requests carry both signatures until `retire_secret`, so the service can switch at any time."""
    secret = generate_secret()
    _set_signing(actor, target_id, "target.rotate_secret", new=(secret,))
    return secret


def retire_secret(actor: Actor, target_id: int) -> Target:
    return _set_signing(actor, target_id, "target.retire_secret", new=())


def _set_signing(actor: Actor, target_id: int, action: str, *, new: tuple[str, ...]) -> Target:
    actor.require(Target.access.change)
    with replay_transaction(actor.application.pk):
        target = actor.get(Target.objects.all(), pk=target_id)
        if target.kind != Kind.HTTP:
            raise Conflict(_("Only HTTP requests are signed."))
        secrets = Secrets.unsealed(target.secrets)
        # A second rotation keeps the oldest secret, which is the one that the service is known to have.
        kept = secrets.signing[-1] if new else secrets.signing[0]
        target.secrets = replace(secrets, signing=(*new, kept)).sealed()
        target.save(update_fields=["secrets"])
        audit(actor, action, target)
    return target


def _source_connection(target: Target) -> dict[str, str]:
    sources = DeadLetterSource.objects.filter(application=target.application)
    source = sources.filter(service_name=target.service_name).first()
    if source is None:
        raise Invalid(_("Give the brokers, or first add a dead-letter source for this service."))
    return asdict(source.connection)


def _apply(target: Target, secrets: Secrets, values: Mapping[str, Any]) -> None:
    own = (*SETTINGS_OF[target.kind], SECRET_OF[target.kind])
    foreign = [name for name in (*SETTINGS, *SECRET_OF.values()) if name not in own]
    # What a client has read may be sent back, and that holds the other kinds' settings at their defaults.
    if misplaced := [
        name for name in foreign if name in values and values[name] != getattr(target, name, None)
    ]:
        raise Invalid(_("%(name)s is not a setting of this kind of target.") % {"name": misplaced[0]})
    if target.is_kafka and not has_kafka():
        raise Invalid(_(NO_KAFKA))
    saved_url = target.base_url
    for name in values.keys() & set(SETTINGS):
        setattr(target, name, values[name])
    target.waived_codes = sorted({canonical_code(code) for code in target.waived_codes})
    target.environments = _distinct(target.environments)
    _check_overlap(target)
    if "connection" in values:
        old = KafkaConnection(**secrets.connection) if secrets.connection else None
        secrets = replace(secrets, connection=asdict(changed_connection(old, values["connection"])))
    if values.get("signing_secret"):
        secrets = _signing_with(target, secrets, values["signing_secret"])
    secrets = replace(secrets, broker_url=values.get("broker_url", secrets.broker_url))
    try:
        if "auth" in values:
            parse_auth(values["auth"])
            secrets = replace(secrets, auth=values["auth"])
        target.secrets = secrets.sealed()
        target.clean_fields(exclude=["secrets"])
        check_globs("anonymous_paths", target.anonymous_paths)
        transport = transport_of(target)
    except InvalidSettingError as error:
        raise Invalid(f"{error.field}: {error.translated(_)}") from error
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise Invalid(f"{name}: {messages[0]}") from error
    if broken := broken_links(target.timeout_seconds):
        raise Invalid(f"timeout_seconds: {broken[0]}")
    _take_address(target, transport)
    # Otherwise a server of one's own would be a way to read them.
    if target.base_url != saved_url and secrets.auth_kinds and "auth" not in values:
        raise Invalid(_("The base URL changed, so enter the credentials (auth) again, or remove them."))
    target.save()


def _signing_with(target: Target, secrets: Secrets, given: str) -> Secrets:
    """Another secret begins a rotation, as `rotate_secret` does."""
    if target.kind != Kind.HTTP:
        raise Invalid("signing_secret: " + _("Only HTTP requests are signed."))
    try:
        decode_secret(given)
    except ValueError:
        advice = _("A signing secret is whsec_ and 24 or more bytes in base64.")
        raise Invalid(f"signing_secret: {advice}") from None
    return secrets if given in secrets.signing else replace(secrets, signing=(given, *secrets.signing[-1:]))


def _take_address(target: Target, transport: Transport) -> None:
    if isinstance(transport, KafkaTarget):
        if not target.allowed_topics:
            raise Invalid(_("List the topics that records may go back to."))
        target.bootstrap_servers = transport.connection.bootstrap_servers
    elif isinstance(transport, CeleryTarget):
        if not target.allowed_tasks:
            raise Invalid("allowed_tasks: " + _("List the tasks that may be sent again, such as shop.*."))
        target.broker_address = transport.address
    else:
        target.base_url, target.allowed_methods = transport.base_url, list(transport.allowed_methods)


def _distinct(names: list[str]) -> list[str]:
    return list({name.strip().lower(): name.strip() for name in names}.values())


def _check_overlap(target: Target) -> None:
    same = Target.objects.filter(
        application=target.application, service_name=target.service_name, kind=target.kind
    )
    for other in same.exclude(pk=target.pk or 0):
        if shared := target.taken_environments & other.taken_environments:
            if target.is_kafka:
                raise Conflict(_("This service already has a target of this kind."))
            name = "production" if "production" in shared else max(shared)
            raise Conflict(
                _("This service already has a target for %(environment)s. Name other environments.")
                % {"environment": name}
            )


def _audited(target: Target, values: Mapping[str, Any]) -> dict[str, Any]:
    replaced = [name for name in (*SECRET_OF.values(), "signing_secret") if name in values]
    shown = (*SETTINGS, "bootstrap_servers", "broker_address")
    return {name: getattr(target, name) for name in shown} | {"replaced": replaced}
