from dataclasses import asdict

import msgspec
from django.contrib.postgres.fields import ArrayField
from django.db import models

from errors.access.models import Application
from errors.vault.fields import SealedField
from errors.vault.keyring import seal, unseal
from replay.kafka.config import KafkaConnection


class DeadLetterSource(models.Model):
    """One service's dead-letter topics. A log from Kafka finds its source by application and service."""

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
    def connection(self) -> KafkaConnection:
        return KafkaConnection(**msgspec.json.decode(unseal(self.sealed_connection)))

    @connection.setter
    def connection(self, connection: KafkaConnection) -> None:
        self.sealed_connection = seal(msgspec.json.encode(asdict(connection)))
