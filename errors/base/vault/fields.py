from django.db import models


class SealedField(models.BinaryField):
    """Holds what `seal` returns. Key rotation finds its work by this type, and the audit log omits it."""
