from django.contrib.postgres.fields import ArrayField
from django.db import models

from errors.base.access.models import Application


class Segment(models.Model):
    """The index of a few thousand logs, in blocks of a few dozen. Only erasure changes one."""

    application = models.ForeignKey(
        Application, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    # By when the logs happened.
    oldest = models.DateTimeField()
    newest = models.DateTimeField()
    last_received_at = models.DateTimeField()
    pages = models.IntegerField()
    # How many logs each block has.
    blocks = ArrayField(models.SmallIntegerField(), db_column="lanes")
    # Block after block; see `positions.packed`.
    positions = models.BinaryField()
    # See `bloom`. Stored uncompressed, so that PostgreSQL can read one page of it.
    bits = models.BinaryField()
    # Whether it holds the starts of ids; see `keys`.
    has_starts = models.BooleanField(db_default=False)

    class Meta:
        db_table = "search_segment"
        indexes = [
            models.Index(fields=["application", "newest", "id"], name="segment_by_time"),
            models.Index(fields=["last_received_at"], name="segment_by_receipt"),
        ]


class Remainder(models.Model):
    """Logs too few to make a segment yet. A search reads them all."""

    application = models.OneToOneField(
        Application, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    positions = models.BinaryField()

    class Meta:
        db_table = "search_remainder"
