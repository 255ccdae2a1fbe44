"""From a stored target to the transport that talks to it. The Kafka client is imported only when needed."""

from collections.abc import Container
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

from django.utils.translation import gettext_noop

from replay.celery import broker
from replay.celery.config import CeleryTarget
from replay.celery.messages import SavedTask, publication_of
from replay.kafka.config import KafkaConnection, KafkaTarget
from replay.kafka.redrive import SavedRecord, redrive_headers
from replay.models import Kind, Target
from replay.models.secrets import Secrets
from replay.transport import probe as http_probe
from replay.transport.credentials import parse_auth
from replay.transport.failure_rules import parse_failure_rule
from replay.transport.http import HttpSender
from replay.transport.outcomes import Health, Result
from replay.transport.preparing import SavedRequest, sendable_headers
from replay.transport.target import HttpTarget

NO_KAFKA = gettext_noop("Kafka needs an extra: pip install 'errata-portal[kafka]'.")

Transport = HttpTarget | KafkaTarget | CeleryTarget


class Connection(Protocol):
    async def send(self, message: Any, /, *, start_by: float) -> Result: ...

    async def close(self) -> None: ...


class _Settings(NamedTuple):
    kind: str
    secrets: Any
    base_url: str
    allowed_paths: tuple[str, ...]
    allowed_methods: tuple[str, ...]
    allowed_topics: tuple[str, ...]
    allowed_tasks: tuple[str, ...]
    health_path: str
    applied_path: str
    idempotent: bool
    extra_headers: tuple[str, ...]
    serves_hosts: bool
    failure_rules: tuple[str, ...]
    ca_certificates: str
    partitioner: str
    timeout_seconds: float


def has_kafka() -> bool:
    return find_spec("confluent_kafka") is not None


def transport_of(target: Target) -> Transport:
    """The same object until the settings change. Raises InvalidSettingError."""
    values = [getattr(target, name) for name in _Settings._fields]
    settings = _Settings._make(tuple(value) if isinstance(value, list) else value for value in values)
    return _build(settings, tuple(target.application.tenant_headers))


@lru_cache(maxsize=256)
def _build(settings: _Settings, tenant_headers: tuple[str, ...]) -> Transport:
    secrets = Secrets.unsealed(settings.secrets)
    if settings.kind == Kind.CELERY:
        return CeleryTarget(
            broker_url=secrets.broker_url,
            allowed_tasks=settings.allowed_tasks,
            ca_certificates=settings.ca_certificates,
            timeout_seconds=settings.timeout_seconds,
        )
    if settings.kind == Kind.KAFKA:
        return KafkaTarget(
            connection=KafkaConnection(**secrets.connection),
            allowed_topics=settings.allowed_topics,
            partitioner=settings.partitioner,
            timeout_seconds=settings.timeout_seconds,
        )
    return HttpTarget(
        base_url=settings.base_url,
        signing_secrets=secrets.signing,
        allowed_paths=settings.allowed_paths,
        allowed_methods=settings.allowed_methods,
        timeout_seconds=settings.timeout_seconds,
        idempotent=settings.idempotent,
        credentials=parse_auth(secrets.auth),
        health_path=settings.health_path,
        applied_path=settings.applied_path,
        tenant_headers=tenant_headers,
        extra_headers=settings.extra_headers,
        serves_hosts=settings.serves_hosts,
        failure_rules=tuple(map(parse_failure_rule, settings.failure_rules)),
        ca_certificates=settings.ca_certificates,
    )


def check_message(transport: Transport, message: SavedRequest | SavedRecord | SavedTask) -> None:
    """Raises RefusedError for what the transport would refuse to send."""
    match transport, message:
        case HttpTarget(), SavedRequest() as request:
            transport.url_for(request.method, request.endpoint)
            sendable_headers(transport, request)
        case KafkaTarget(), SavedRecord() as record:
            transport.check_topic(record.envelope.topic)
            redrive_headers(record)
        case CeleryTarget(), SavedTask() as task:
            publication_of(transport, task)


def connect(transport: Transport, *, rolls_back: Container[str]) -> Connection:
    """Call it in the event loop that will send."""
    if isinstance(transport, HttpTarget):
        return HttpSender(transport, rolls_back=rolls_back)
    if isinstance(transport, CeleryTarget):
        return broker.CelerySender(transport)
    from replay.kafka.producer import KafkaSender

    return KafkaSender(transport)


async def probe(transport: Transport) -> Health:
    if isinstance(transport, HttpTarget):
        return await http_probe.probe(transport)
    if isinstance(transport, CeleryTarget):
        return await broker.probe(transport)
    if not has_kafka():
        return Health(ok=False, detail=NO_KAFKA)
    from replay.kafka import producer

    return await producer.probe(transport)
