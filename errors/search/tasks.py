from errors.base.scheduling.tasks import periodic
from errors.search.indexing import SEARCH_FEED, index_logs

LOGS_PER_RUN = 4000
BYTES_PER_RUN = 8 * 1024**2


@periodic(seconds=2)
def index_new_logs() -> bool:
    return SEARCH_FEED.read(index_logs, limit=LOGS_PER_RUN, max_bytes=BYTES_PER_RUN)
