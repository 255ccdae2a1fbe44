from errors.base.scheduling.tasks import periodic
from errors.reporting.opensearch.forwarding import OPENSEARCH


@periodic(seconds=OPENSEARCH.interval_seconds)
def forward_to_opensearch() -> bool:
    return OPENSEARCH.forward()
