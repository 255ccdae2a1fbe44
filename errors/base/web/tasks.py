from django.db.models.functions import Now

from errors.base.scheduling.tasks import periodic
from errors.base.web.models import StashedValue


@periodic(seconds=60)
def delete_expired_stash() -> None:
    StashedValue.objects.filter(expires_at__lte=Now()).delete()
