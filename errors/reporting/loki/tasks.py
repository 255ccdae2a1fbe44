from errors.base.scheduling.tasks import periodic
from errors.reporting.loki.forwarding import LOKI


@periodic(seconds=LOKI.interval_seconds)
def forward_to_loki() -> bool:
    return LOKI.forward()
