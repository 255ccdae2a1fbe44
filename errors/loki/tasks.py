from django.conf import settings

from errors.loki.forwarding import forward
from errors.scheduling.tasks import periodic


@periodic(seconds=2 if settings.LOKI_URL else 600)
def forward_to_loki() -> bool:
    """Without Loki, this only clears what an earlier configuration left in the feed."""
    return forward()
