"""For `celery -A examples.fridge.worker worker`."""

import os

from errata_sdk import Errata
from examples.fridge.tasks import create_celery

app = create_celery(
    os.environ["FRIDGE_DATABASE_URL"], os.environ["FRIDGE_BROKER_URL"], Errata("food_fastapi")
)
