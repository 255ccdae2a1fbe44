"""A service, Kafka, the consumer, the scheduler and a worker, from the first failure to the last."""

import threading
from contextlib import contextmanager

from errata_sdk.kafka import consume
from errors.logs.models import ErrorLog
from replay.jobs.automatic import run_automatic
from replay.models import Job, Operation, Target
from tests.support.kafka import kafka_cluster
from tests.support.waiting import eventually

VALUE = b'{"clip": 1.10, "token": "hunter2-secret"}'


@contextmanager
def service(kafka, topic, dead_letters, handler):
    stop = threading.Event()
    options = {"topics": [topic], "group": topic, "dead_letter_topic": dead_letters, "stop": stop}
    connection = {"bootstrap.servers": kafka.bootstrap_servers}
    thread = threading.Thread(target=lambda: consume(handler, connection=connection, **options))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def outcomes():
    return sorted(Operation.objects.values_list("state", "reopened"))


def let_an_hour_pass():
    eventually(lambda: not Job.objects.exclude(state="finished").exists())
    Target.objects.update(automatic_ran_at=None)


def test_a_dead_letter_is_handled_once_after_the_fix_and_a_hopeless_one_is_parked(roles, api):
    fixed, handled = threading.Event(), []

    def handle(record):
        if record.key() == b"hopeless" or not fixed.is_set():
            raise TimeoutError("the transcriber timed out")
        handled.append((record.key(), record.value(), dict(record.headers())["X-Correlation-ID"]))

    admin = api()
    with kafka_cluster() as kafka:
        topic, dead_letters = kafka.new_topic("voice", 1), kafka.new_topic("voice-dlq", 1)
        source = {"service_name": "voice", "topics": [dead_letters], "redrive": True}
        admin.post("/api/v1/dead-letter-sources", source | {"bootstrap_servers": kafka.bootstrap_servers})
        for role in ("consume", "worker", "scheduler"):
            roles.start(role)
        for key in (b"curable", b"hopeless"):
            kafka.produce(topic, VALUE, key=key, headers=[("X-Correlation-ID", key), ("__TypeId__", b"Clip")])

        with service(kafka, topic, dead_letters, handle):
            eventually(lambda: outcomes() == [("open", 0), ("open", 0)])
            fixed.set()
            target = {"service_name": "voice", "kind": "kafka", "allowed_topics": [topic], "max_attempts": 2}
            assert admin.post("/api/v1/replay-targets", target).status_code == 201
            eventually(lambda: outcomes() == [("delivered", 0), ("open", 1)])
            let_an_hour_pass()
            eventually(lambda: outcomes() == [("delivered", 0), ("failed", 2)])

        let_an_hour_pass()
        run_automatic()
        assert Job.objects.count() == 2
        _, second, third = (each.headers() for each in kafka.read(topic) if each.key() == b"hopeless")

    assert handled == [(b"curable", VALUE, b"curable")]
    names = ["__TypeId__", "X-Correlation-ID", "X-Replay-Id", "X-Replay-Hops"]
    assert [name for name, _ in second] == [name for name, _ in third] == names
    assert dict(third)["X-Replay-Hops"] == b"2"
    assert [b"hunter2" in bytes(log.payload) for log in ErrorLog.objects.all()] == [False] * 4
