from django.db.models import Q

from errors.base.scheduling.tasks import periodic
from errors.privacy.erasing import continue_erasure
from errors.privacy.expiry import RUN_SECONDS, apply_retention
from errors.privacy.models import Erasure, Stage
from errors.reporting.metrics.user_routes import merge_user_routes


@periodic(seconds=300)
def expire_old_data() -> bool:
    return apply_retention()


@periodic(seconds=5)
def continue_erasures() -> bool:
    # Chosen at random, so that one that keeps failing does not hold up the rest. An outage of OpenSearch
    # fails all that wait for it, so those come last.
    unfinished = Erasure.objects.filter(finished_at=None).alias(is_last=Q(stage=Stage.OPENSEARCH))
    erasure = unfinished.order_by("is_last", "?").first()
    # The import that one waits for needs a worker too.
    return erasure is not None and continue_erasure(erasure, seconds=RUN_SECONDS).stage != Stage.IMPORTS


@periodic(seconds=5)
def merge_attempts_by_user() -> bool:
    return merge_user_routes()
