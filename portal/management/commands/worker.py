import gc
import warnings
from typing import Any

from celery.exceptions import SecurityWarning
from django.conf import settings

from errors.base.scheduling.polling import TRANSPORT_OPTIONS
from errors.base.scheduling.queues import Queue
from portal.celery import app
from portal.management.role import RoleCommand

YOUNG_OBJECTS = 50_000


class Command(RoleCommand):
    help = "Runs a Celery worker: replay, alerts and upkeep."

    def handle(self, **_: Any) -> None:
        app.loader.import_default_modules()
        self.preflight()
        # A batch keeps tens of thousands of objects alive. Collecting every 700 takes a fifth of its time.
        gc.set_threshold(YOUNG_OBJECTS)
        # Celery warns about root because of pickled messages, which this application never accepts.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.conf.broker_transport_options.update(TRANSPORT_OPTIONS)
        pool = [f"--concurrency={settings.WORKER_PROCESSES}", f"--queues={','.join(Queue)}"]
        app.worker_main(["--quiet", "worker", *pool, *alone])
