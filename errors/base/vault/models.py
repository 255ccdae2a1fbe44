from django.db import models


class KeyFingerprint(models.Model):
    """A key that may have sealed something in this database."""

    fingerprint = models.CharField(max_length=16, primary_key=True)
    first_used_at = models.DateTimeField(auto_now_add=True)
    # From then on no process may seal with it.
    replaced_at = models.DateTimeField(null=True)
    # From then on nothing is sealed with it, so processes may start without it.
    retired_at = models.DateTimeField(null=True)
