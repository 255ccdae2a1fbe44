"""The guard for Django. This package is also the app that holds its table."""

from errata_sdk.once.django.guard import DjangoGuard, once, was_applied

__all__ = ["DjangoGuard", "once", "was_applied"]
