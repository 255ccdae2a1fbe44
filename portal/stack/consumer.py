"""Tells the supervisor, which does not load Django, when `errata consume` has something to read."""

import sys
from importlib.util import find_spec

import psycopg

MISSING_CLIENT = "Reading dead letters needs the Kafka client. Install Errata with its `kafka` extra."


def has_kafka_client() -> bool:
    return find_spec("confluent_kafka") is not None


class SourceWatch:
    def __init__(self, database_url: str) -> None:
        self._database_url = database_url
        self._connection: psycopg.Connection | None = None
        self._settled = False

    def consumer_is_due(self) -> bool:
        """True once, when the first enabled source is seen."""
        if self._settled or not self._has_source():
            return False
        self._settled = True
        self._disconnect()
        if not has_kafka_client():
            print(MISSING_CLIENT, file=sys.stderr, flush=True)
        return has_kafka_client()

    def _has_source(self) -> bool:
        try:
            self._connection = self._connection or psycopg.connect(
                self._database_url,
                autocommit=True,
                prepare_threshold=None,
                connect_timeout=2,
                tcp_user_timeout=5000,
            )
            return bool(self._connection.execute("SELECT 1 FROM dead_letter_source WHERE enabled").fetchone())
        except psycopg.Error:
            self._disconnect()
            return False

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
