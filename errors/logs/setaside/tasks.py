from errors.base.scheduling.tasks import periodic
from errors.logs.setaside.retrying import retry_due


@periodic(seconds=3)
def retry_set_aside_logs() -> bool:
    return retry_due()
