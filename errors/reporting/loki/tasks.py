from django.conf import settings

from errors.base.scheduling.tasks import periodic
from errors.reporting.loki.forwarding import forward


@periodic(seconds=2 if settings.LOKI_URL else 600)
def forward_to_loki() -> bool:
    """Without Loki, this only clears what an earlier configuration left in the feed."""
    return forward()
