from django.db import models

from errata_sdk.sql import KEYS_TABLE


class StoredKey(models.Model):
    id = models.CharField(primary_key=True, max_length=64)
    fingerprint = models.CharField(max_length=64)
    answer = models.BinaryField()
    # Seconds since the epoch.
    stored_at = models.BigIntegerField(db_index=True)

    class Meta:
        db_table = KEYS_TABLE
        default_permissions = ()
