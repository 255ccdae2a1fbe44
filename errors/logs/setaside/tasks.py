from errors.logs.setaside.retrying import retry_due
from errors.scheduling.tasks import periodic


@periodic(seconds=3)
def retry_set_aside_logs() -> bool:
    return retry_due()
