"""A record that kills whichever process reads it, in each source that would offer it again."""

import signal
import subprocess
import sys

import psycopg
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from errors.ingest.crashes import FATAL, guarded
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.models import QuarantinedRecord
from errors.ingest.rules import Rules
from errors.ingest.sources.files.uploads import add_upload
from errors.ingest.sources.inbox import setup
from errors.logs.models import ErrorLog
from replay.deadletters.sources import save_source
from tests.support.kafka import kafka_cluster

pytestmark = pytest.mark.slow

MESSAGES = ["before", "kills", "after"]
FRAGILE = """
import os, django
django.setup()
from errors.ingest.writing import LogRow
make = LogRow._make
def fragile(members):
    row = make(members)
    return os.kill(os.getpid(), 9) if row.message == "kills" else row
LogRow._make = staticmethod(fragile)
"""


def expect_deaths_and_no_loss(roles, work):
    command, deaths = [sys.executable, "-c", FRAGILE + work], 0
    while ending := subprocess.run(command, env=roles.environment(), timeout=100).returncode:
        deaths += 1
        assert (ending, deaths <= 3) == (-signal.SIGKILL, True)
    assert sorted(ErrorLog.objects.values_list("message", flat=True)) == ["after", "before"]
    assert QuarantinedRecord.objects.get().reason == FATAL


def test_an_import_goes_on(roles, actor):
    add_upload(actor, SimpleUploadedFile("a.csv", "\n".join(["message", *MESSAGES]).encode()))
    expect_deaths_and_no_loss(roles, "from errors.ingest.sources import tasks; tasks.import_uploads()")


def test_the_inbox_goes_on(roles, actor):
    url = setup.connection_url(*setup.open_inbox(actor))
    try:
        with psycopg.connect(url) as sender:
            sender.execute("INSERT INTO fact_error_logs (message) SELECT unnest(%s::text[])", [MESSAGES])
        expect_deaths_and_no_loss(roles, "from errors.ingest.sources import tasks; tasks.drain_inboxes()")
    finally:
        setup.close_inbox(actor)


def test_the_kafka_consumer_goes_on(roles, actor):
    read_all = """
import threading, time
from errors.ingest.models import QuarantinedRecord
from errors.logs.models import ErrorLog
from replay.deadletters.consumer import consume
threading.Thread(target=consume, args=[threading.Event()], daemon=True).start()
while ErrorLog.objects.count() + QuarantinedRecord.objects.count() < 3:
    time.sleep(0.1)
os._exit(0)
"""
    with kafka_cluster() as kafka:
        topic = kafka.new_topic("dlq")
        letters = [
            {"key": b"one partition", "value": b"1", "headers": [("X-Exception-Message", text.encode())]}
            for text in MESSAGES
        ]
        kafka.produce_many(topic, letters)
        source = {"service_name": "voice", "topics": [topic], "bootstrap_servers": kafka.bootstrap_servers}
        save_source(actor, None, source)
        expect_deaths_and_no_loss(roles, read_all)


def test_records_are_read_while_redis_is_down(roles, services, actor):
    services.redis.stop()
    with guarded(SERVER_LOG, [b"{}"], Rules(actor.application)) as kind:
        assert kind is SERVER_LOG
