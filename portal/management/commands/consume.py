import signal
import threading
from typing import Any

from portal.env import StartupError
from portal.management.role import RoleCommand
from portal.stack.consumer import MISSING_CLIENT, has_kafka_client


class Command(RoleCommand):
    help = "Reads the configured Kafka dead-letter topics into logs. Running several is safe."

    def handle(self, **_: Any) -> None:
        if not has_kafka_client():
            raise StartupError(MISSING_CLIENT)
        from replay.deadletters.consumer import consume

        self.preflight()
        stopping = threading.Event()
        for name in (signal.SIGTERM, signal.SIGINT):
            signal.signal(name, lambda *_: stopping.set())
        consume(stopping)
