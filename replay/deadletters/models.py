from dataclasses import asdict
from datetime import timedelta

import msgspec
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from errors.base.access.models import Application
from errors.base.access.roles import ADMINS_ONLY
from errors.base.vault.fields import SealedField
from errors.base.vault.keyring import seal, unseal
from replay.kafka.config import KafkaConnection

# A consumer reports every few seconds.
SILENT_AFTER = timedelta(seconds=60)


class SourceState(models.TextChoices):
    READING = "reading", _("Reading")
    FAILING = "failing", _("Cannot read")
    UNATTENDED = "unattended", _("Waiting for a consumer")
    OFF = "off", pgettext_lazy("source", "Off")


_TONES = {SourceState.READING: "good", SourceState.FAILING: "bad", SourceState.UNATTENDED: "warn"}


class DeadLetterSource(models.Model):
    """One service's dead-letter topics. A log from Kafka finds its source by application and service."""

    access = ADMINS_ONLY

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    service_name = models.CharField(max_length=200)
    topics = ArrayField(models.CharField(max_length=249))
    # For records whose headers do not name the topic that they failed on.
    origin_topic = models.CharField(max_length=249, blank=True)
    group_id = models.CharField(max_length=249)
    sealed_connection = SealedField()
    enabled = models.BooleanField(default=True)
    # Whether its dead letters go back to their topic without a person asking.
    redrive = models.BooleanField(default=False)

    # The consumer writes these.
    checked_at = models.DateTimeField(null=True)
    last_record_at = models.DateTimeField(null=True)
    # Empty while reading works.
    last_error = models.TextField(blank=True)

    class Meta:
        db_table = "dead_letter_source"
        constraints = [
            models.UniqueConstraint(fields=["application", "service_name"], name="one_source_per_service")
        ]

    def __str__(self) -> str:
        return self.service_name

    @property
    def state(self) -> SourceState:
        if not self.enabled:
            return SourceState.OFF
        if self.checked_at is None or timezone.now() - self.checked_at > SILENT_AFTER:
            return SourceState.UNATTENDED
        return SourceState.FAILING if self.last_error else SourceState.READING

    @property
    def tone(self) -> str:
        return _TONES.get(self.state, "muted")

    @property
    def connection(self) -> KafkaConnection:
        return KafkaConnection(**msgspec.json.decode(unseal(self.sealed_connection)))

    @connection.setter
    def connection(self, connection: KafkaConnection) -> None:
        self.sealed_connection = seal(msgspec.json.encode(asdict(connection)))
