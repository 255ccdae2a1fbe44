from django.core.management import call_command
from django.db.models.functions import Now

from errors.base.access.models import RateWindow
from errors.base.scheduling.tasks import periodic


@periodic(seconds=3600)
def forget_expired() -> None:
    RateWindow.objects.filter(ends_at__lt=Now()).delete()
    call_command("clearsessions")
