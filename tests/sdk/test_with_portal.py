"""The SDK against the portal's real web process."""

import asyncio
import threading

import psycopg
import pytest

from errata_sdk import Errata
from errata_sdk.kafka import consume
from errors.logs.models import ErrorLog
from replay.asking.questions import questions_about
from replay.asking.settling import ask_due
from replay.jobs.automatic import run_automatic
from replay.jobs.control import start_job
from replay.models import Job, Operation, Target
from replay.operations.folding import catch_up
from replay.targets.changes import change_target
from replay.targets.transports import transport_of
from replay.transport.asking import ask
from tests.examples.fridge import ADD, SIGNED_IN, Fridge
from tests.sdk.banks.running import dying_at_commit
from tests.sdk.peers import OTHER_SECRET, replay_headers
from tests.support.kafka import kafka_cluster
from tests.support.replaying import counts, operation_of, preview, replay, send_all
from tests.support.waiting import eventually


@pytest.fixture
def fridge(web, key, http, services, tmp_path):
    fridge = Fridge(services, tmp_path, url=web, key=key("ingest"))
    fridge.become_target(http(), max_attempts=2, automatic=True)
    return fridge


@pytest.mark.parametrize(("unmapped", "ending", "sends"), [(False, "rejected", 1), (True, "in_doubt", 2)])
def test_a_failing_replay_joins_its_operation_and_starts_no_other(
    fridge, http, actor, unmapped, ending, sends
):
    admin = http()
    with fridge.running(bug=True):
        fridge.add("ГРЕЧКА", **{"X-Correlation-ID": "tap-1"})
        original = eventually(ErrorLog.objects.first)
        if unmapped:
            with psycopg.connect(fridge.database) as db:
                db.execute("DROP TABLE history")
        job = replay(actor, [original])
        assert counts(job) == {ending: 1}
        eventually(lambda: ErrorLog.objects.count() == 1 + sends)

        admin.patch("/api/v1/error-codes/ERR-702", json={"replay_policy": "automatic"}).raise_for_status()
        admin.post("/api/v1/releases", json={}).raise_for_status()
        catch_up()
        run_automatic()

    assert list(Job.objects.all()) == [job]
    operation = admin.get(f"/api/v1/operations/{Operation.objects.get().pk}").json()
    assert len(operation["history"]) == sends
    echoes = admin.get("/api/v1/error-logs").json()["results"][:-1]
    assert [(log["replay_id"], log["correlation_id"]) for log in echoes] == [
        (operation["replay_id"], "tap-1")
    ] * sends
    figures = admin.get("/api/v1/metrics/report-success-rate/report").json()["figures"]
    assert (figures["attempts"], figures["failures"]) == (1, 1)


def test_every_failure_meets_its_attempt_so_the_rate_is_right(fridge, http):
    with fridge.running(bug=False):
        answers = [fridge.add("ГРЕЧКА") for _ in range(6)]
        answers += [
            fridge.add("ГРЕЧКА", Authorization="Bearer expired"),
            fridge.client.get("/api/v1/shelves/17?sort=name"),
            fridge.client.get("/api/v1/shelves/18/"),
            fridge.client.get("/нет"),
        ]
        assert [answer.status_code for answer in answers] == [201] * 6 + [401, 404, 404, 404]
        # No user made these two.
        assert fridge.client.get("/healthz").status_code == 404
        wrongly_signed = replay_headers(ADD, b"{}", secrets=[OTHER_SECRET])
        assert fridge.client.post(ADD, content=b"{}", headers=wrongly_signed).status_code == 401
    with fridge.running(bug=False):
        eventually(lambda: len(fridge.errata.spool) == 0)

    success, friction = (
        http().get(f"/api/v1/metrics/{slug}/report").json()
        for slug in ("report-success-rate", "user-friction-index")
    )
    assert (success["value"], success["figures"]["attempts"], success["notes"]) == (60, 10, [])
    assert (friction["value"], friction["figures"]["per_1000_attempts"]) == (4, 400)
    assert friction["breakdown"]["route"]["/shelves/{id}"] == 2


def test_invalid_requests_get_their_code_lower_the_rate_and_can_be_fixed_and_replayed(fridge, http, actor):
    admin = http()
    mapped = {"exception_classes": ["RequestValidationError"]}
    admin.patch("/api/v1/error-codes/ERR-701", json=mapped).raise_for_status()
    admin.post("/api/v1/releases", json={}).raise_for_status()
    eventually(lambda: "RequestValidationError" in admin.get("/api/v1/error-mappings").text)
    with fridge.running(bug=False):
        eventually(lambda: fridge.errata.mappings().rules)
        for n in range(20):
            body = {"products": f"ГРЕЧКА {n}", "password": "Rk7mP2vX9qLw4Tz8Yb3Nc6Hd"}
            answer = fridge.client.post(ADD, json=body, headers=SIGNED_IN | {"Idempotency-Key": str(n)})
            assert (answer.json()["error_code"], answer.json()["detail"][0]["type"]) == (
                "ERR-701",
                "list_type",
            )
        assert [fridge.add("milk").status_code for _ in range(5)] == [201] * 5
        eventually(lambda: ErrorLog.objects.count() == 20)
        catch_up()
        assert set(Operation.objects.values_list("state", flat=True)) == {"nothing_lost"}

        fix = b'[{"op": "replace", "path": "/products", "value": ["fixed"]}]'
        job = start_job(actor, preview(actor, ErrorLog.objects.all(), patch=fix).pk)
        send_all()
        assert counts(job) == {"delivered": 20}
    with fridge.running(bug=False):
        eventually(lambda: len(fridge.errata.spool) == 0)

    assert fridge.rows()["products"] == 25
    assert admin.get("/api/v1/metrics/report-success-rate/report").json()["value"] == 20
    assert "Rk7mP2" not in admin.get("/api/v1/error-logs/export", params={"as": "ndjson"}).text


def test_the_guard_settles_a_commit_whose_answer_never_came(fridge, http, actor):
    change_target(actor, Target.objects.get().pk, {"applied_path": "/errata/applied"})
    with fridge.running(bug=False):
        with psycopg.connect(fridge.database) as db:
            db.execute(dying_at_commit("products", "true"))
        assert fridge.add("ГРЕЧКА", **{"X-Shop": "north"}).status_code == 500
        log = eventually(ErrorLog.objects.first)
        assert operation_of(log).state == "in_doubt"
        with psycopg.connect(fridge.database) as db:
            db.execute("DROP FUNCTION die CASCADE")

        ask_due()
        assert counts(replay(actor, [log])) == {"delivered": 1}

        target = transport_of(Target.objects.get())
        reply = asyncio.run(ask(target, questions_about(target, [operation_of(log)])))

    assert (list(reply.applied.values()), fridge.rows()["products"]) == ([True], 1)


def test_the_consumer_reads_the_helpers_dead_letter_with_its_published_code(roles, web, http, key, tmp_path):
    admin, stop = http(), threading.Event()

    def transcribe(record):
        stop.set()
        raise BrokenPipeError("распознавание оборвалось")

    mapping = {"exception_classes": ["BrokenPipeError"], "endpoints": []}
    admin.patch("/api/v1/error-codes/ERR-801", json=mapping).raise_for_status()
    admin.post("/api/v1/releases", json={}).raise_for_status()
    eventually(lambda: "BrokenPipeError" in admin.get("/api/v1/error-mappings").text)
    with kafka_cluster() as kafka:
        topic, dead_letters = kafka.new_topic("voice", 1), kafka.new_topic("voice-dlq", 1)
        servers = kafka.bootstrap_servers
        source = {"service_name": "voice", "topics": [dead_letters], "bootstrap_servers": servers}
        admin.post("/api/v1/dead-letter-sources", json=source).raise_for_status()
        roles.start("consume")
        kafka.produce(topic, b'{"clip": 1.10}', key=b"k", headers=[("X-Correlation-ID", b"tap-1")])
        errata = Errata("voice", url=web, key=key("ingest"), spool_dir=tmp_path)
        eventually(lambda: errata.mappings().rules)
        options = {"topics": [topic], "group": topic, "dead_letter_topic": dead_letters, "stop": stop}
        consume(transcribe, connection={"bootstrap.servers": servers}, errata=errata, **options)
        errata.close()
        stored = eventually(ErrorLog.objects.first)

    answer = admin.get(f"/api/v1/error-logs/{stored.pk}")
    log = answer.json()
    assert (log["error_code"], log["correlation_id"]) == ("ERR-801", "tap-1")
    assert (log["exception_class"], log["message"]) == ("BrokenPipeError", "распознавание оборвалось")
    assert "in transcribe" in log["stack_trace"]
    assert log["request_context"]["endpoint"] == topic
    assert "1.10" in answer.text
