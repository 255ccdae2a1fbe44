"""Tasks that fail in real workers, and come back through real brokers."""

import asyncio
import json
import os
import re
import signal
import sqlite3
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache
from uuid import uuid4

import kombu
import pytest
from celery import chord, group
from fastapi import FastAPI

from errata_sdk import ErrataMiddleware, set_user
from errata_sdk.celery.messages import APPLIED, Message
from errata_sdk.celery.running import RunningTasks
from portal.stack.process import Process
from replay.asking.settling import ask_now
from replay.celery.broker import CelerySender, probe
from replay.celery.config import CeleryTarget
from replay.celery.messages import Publication
from replay.jobs.control import send_again, start_job
from replay.transactions.consistency import check_consistency
from tests.sdk.peers import StandInPortal, payload, sdk_environment, serving
from tests.sdk.shop import ROOT, Shop
from tests.support.brokers import BROKERS, PASSWORD, CuttingProxy, taken_from
from tests.support.replaying import counts, operation_of, preview, send_all, skipped, start
from tests.support.task_logs import add_celery_target
from tests.support.waiting import eventually

SECRET = "Yb3Nc6Hd4Tz8mP2v"
on_both = pytest.mark.parametrize("kind", ["redis", pytest.param("rabbitmq", marks=pytest.mark.slow)])


@pytest.fixture(scope="module")
def running(services, tmp_path_factory):
    """Starts each broker and its worker when a test first needs them."""

    @cache
    def broker(kind):
        return stack.enter_context(BROKERS[kind](tmp_path_factory.mktemp(kind)))

    @cache
    def shop(kind):
        portal, folder = stack.enter_context(StandInPortal()), tmp_path_factory.mktemp("shop")
        made = Shop(broker(kind), broker("redis").url, services, portal, folder)
        made.restart()
        for close in (made.worker.kill, made.errata.close, made.app.close):
            stack.callback(close)
        return made

    with ExitStack() as stack:
        yield shop


@pytest.fixture
def kind():
    return "redis"


@pytest.fixture
def shop(running, kind):
    shop = running(kind)
    shop.reset()
    logged = shop.worker.log.stat().st_size
    yield shop
    print(shop.worker.log.read_text()[logged:][-6000:])


@pytest.fixture
def finish(shop, actor, application):
    """Runs a started job to its end, and gives its counts."""
    add_celery_target(actor, shop.broker.url, idempotent=True)

    def run(job):
        def has_ended():
            shop.relay(application)
            return not counts(job).keys() & {"pending", "sending"}

        send_all(until=has_ended)
        assert check_consistency(application) == []
        return counts(job)

    return run


@on_both
def test_a_final_failure_comes_back_and_is_recovered_when_it_has_succeeded(shop, finish, actor, application):
    service = FastAPI()
    service.add_middleware(ErrataMiddleware, errata=shop.errata)

    @service.post("/orders")
    def order():
        set_user("Анна")
        options = {"compression": "zlib", "expires": 300, "headers": {"api-token": SECRET}}
        return shop.charge.apply_async(["é", SECRET], {"items": [date(2027, 1, 4)]}, **options).id

    with serving(service) as client:
        task_id = client.post("/orders", headers={"X-Correlation-ID": "tap-1"}).json()
    [reported] = shop.portal.wait_for_logs()
    [log] = shop.logs(application)

    # Each try adds to that list. The last one's message has what the first two added.
    assert json.loads(payload(reported))[1] == {
        "items": [{"__type__": "date", "__value__": "2027-01-04"}, "tried", "tried"]
    }
    assert (reported["task"]["queue"], reported["task"]["retries"]) == ("celery", 2)
    assert "api-token" not in reported["task"]["headers"]
    assert (log.endpoint, log.error_code, log.exception_class) == ("shop.charge", "ERR-904", "TimeoutError")
    assert (log.correlation_id, log.user_id, log.work_state) == ("tap-1", "Анна", "")
    assert SECRET.encode() not in bytes(log.payload) + log.extra.encode()

    assert finish(start(actor, [log])) == {"failed": 1}
    [echo] = shop.logs(application)
    assert (operation_of(echo), json.loads(echo.extra)["task"]["retries"]) == (operation_of(log), 2)

    shop.fix()
    assert finish(start(actor, [log])) == {"delivered": 1}
    assert shop.ledger("*") == [("é", "tap-1", True)]
    assert shop.app.AsyncResult(task_id).state == "SUCCESS"


@on_both
def test_a_task_goes_back_to_the_one_queue_that_it_failed_in(shop, finish, actor, application):
    shop.mail.apply_async(queue="mail", routing_key="order.paid.eu")
    [log] = shop.logs(application)
    with kombu.Connection(shop.broker.url) as connection:
        kombu.Queue("archive", kombu.Exchange("events", "topic"), "#")(connection.default_channel).declare()
    shop.fix()

    assert finish(start(actor, [log])) == {"delivered": 1}
    assert json.loads(log.extra)["task"]["queue"] == "mail"
    assert taken_from(shop.broker.url, "archive") == []


@on_both
def test_a_task_whose_process_is_killed_is_in_doubt_and_so_is_its_replay(shop, finish, actor, application):
    shop.hang.delay("a")
    os.kill(shop.hanging("a"), signal.SIGKILL)
    [log] = shop.logs(application)
    operation = operation_of(log)
    assert (log.exception_class, operation.state) == ("billiard.exceptions.WorkerLostError", "in_doubt")
    assert skipped(preview(actor, [log])) == {"in_doubt": 1}

    job = send_again(actor, [operation.pk], "Not in the ledger.")
    send_all(until=(shop.folder / "a.pid").exists)
    os.kill(shop.hanging("a"), signal.SIGKILL)
    assert finish(job) == {"in_doubt": 1}

    shop.fix()
    assert finish(send_again(actor, [operation.pk], "Still not.")) == {"delivered": 1}
    assert shop.ledger() == ["a"]


def test_time_limits_start_in_doubt_with_one_log_each(shop, application):
    shop.hang.apply_async(["soft"], soft_time_limit=0.2)
    shop.hang.apply_async(["hard"], time_limit=0.2)
    logs = shop.logs(application, 2)
    shop.reject.delay()
    [last] = shop.logs(application)

    assert {log.exception_class.rpartition(".")[2]: operation_of(log).state for log in [*logs, last]} == {
        "SoftTimeLimitExceeded": "in_doubt",
        "TimeLimitExceeded": "in_doubt",
        "Reject": "open",
    }


def test_a_killed_task_that_the_broker_brings_back_is_no_failure(shop, application):
    result = shop.hang_acked_late.delay("a")
    pid = shop.hanging("a")
    shop.fix()
    os.kill(pid, signal.SIGKILL)
    eventually(result.ready)
    shop.reject.delay()

    assert [log.endpoint for log in shop.logs(application)] == ["shop.reject"]
    eventually(lambda: any(each.get("idempotency_key") == result.id for each in shop.portal.successes))


def test_a_redelivered_task_that_fails_may_have_run_before(shop, application):
    shop.hang_acked_late.delay("twice")
    os.kill(shop.hanging("twice"), signal.SIGKILL)
    shop.hanging("twice")
    (shop.folder / "twice.fail").touch()

    [log] = shop.logs(application)

    assert (log.exception_class, operation_of(log).state) == ("KeyError", "in_doubt")


def test_a_task_that_wrote_on_an_earlier_try_or_started_another_is_in_doubt(shop, application):
    shop.write_then_retry.delay("a")
    shop.start_then_fail.apply_async(["b"], headers={"x-correlation-id": "tap-2", "errata-user": "usr_2"})

    logs = {log.endpoint.removeprefix("shop."): log for log in shop.logs(application, 3)}

    states = {name: operation_of(log).state for name, log in logs.items()}
    assert states == {"write_then_retry": "in_doubt", "start_then_fail": "in_doubt", "charge": "open"}
    assert (logs["charge"].correlation_id, logs["charge"].user_id) == ("tap-2", "usr_2")


def test_a_positional_secret_is_masked_wherever_a_message_holds_it(shop, application):
    shop.charge.delay("long", "LEAK-0" + "k" * 9000)
    shop.sign.delay("a", "LEAK-1", "LEAK-2")
    shop.mail.apply_async(link_error=shop.page.s("LEAK-3"), link=shop.charge.starmap([("b", "LEAK-4")]))
    shop.charge.chunks([("c", "LEAK-5")], 1).delay()

    logs = shop.logs(application, 4)

    assert re.findall(r"LEAK-\d", str([(bytes(log.payload), log.extra) for log in logs])) == []


def test_a_pickled_message_is_reported_without_its_body(shop, application):
    shop.mail.apply_async(serializer="pickle")

    [log] = shop.logs(application)

    assert (log.payload, operation_of(log).state) == (None, "not_replayable")


def test_a_task_that_the_worker_does_not_know_is_kept_and_a_dropped_replay_ends(
    shop, finish, actor, application
):
    shop.app.send_task("shop.next_release", [1])
    [log] = shop.logs(application)
    assert log.exception_class == "celery.exceptions.NotRegistered"

    assert finish(start(actor, [log])) == {"failed": 1}
    shop.logs(application)

    replayed = {"x-replay-id": "r-1", "x-replay-attempt": 2}
    shop.note.apply_async(["a"], expires=datetime(2020, 1, 1, tzinfo=UTC), headers=replayed)
    [result] = eventually(lambda: shop.portal.task_results)
    assert (result["replay_id"], result["attempt"], result["outcome"]) == ("r-1", 2, "failed")


@on_both
def test_a_chain_goes_on_from_its_fixed_step(shop, finish, actor, application):
    failing = shop.charge.s().on_error(shop.alarm.s())
    result = (shop.note.s("a") | failing | shop.note.s("c")).delay()
    [log] = shop.logs(application)
    eventually(lambda: "alarm" in shop.ledger())
    shop.fix()

    job = preview(actor, [log], patch=b'[{"op": "replace", "path": "/0/0", "value": "b"}]')

    assert finish(start_job(actor, job.pk)) == {"delivered": 1}
    eventually(lambda: shop.app.AsyncResult(result.id).state == "SUCCESS")
    assert shop.ledger("entry, is_replay") == [("a", False), ("alarm", False), ("b", True), ("b+c", False)]


def test_a_chords_member_is_replayed_alone(shop, finish, actor, application):
    members = [shop.note.s("a"), shop.charge.s("b"), shop.charge.s("c") | shop.note.s("d")]
    result = chord(members, shop.note.si("sum").on_error(shop.alarm.s())).delay()
    logs = shop.logs(application, 2)
    eventually(lambda: result.failed() and "alarm" in shop.ledger())
    shop.fix()

    assert finish(start(actor, logs)) == {"delivered": 2}
    eventually(lambda: "c+d" in shop.ledger())
    shop.note.delay("z").get(timeout=60)
    assert shop.ledger() == ["a", "alarm", "b", "c", "c+d", "z"]


def test_the_guard_applies_one_task_id_once(shop):
    def send(entry):
        result = shop.app.AsyncResult(task_id)
        result.forget()
        return shop.pay.apply_async([entry], task_id=task_id)

    task_id = str(uuid4())
    send("a")
    pid = shop.hanging("a")
    shop.fix()
    twin = send("a")
    eventually(lambda: twin.state == "RETRY")
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: shop.app.AsyncResult(task_id).state == "SUCCESS")

    assert send("a").get(timeout=60) == {"paid": "a"}
    assert "already used" in str(send("b").get(timeout=60, propagate=False))
    assert shop.pay_later.delay().get(timeout=60) == {"paid": "inner"}
    assert shop.ledger() == ["a", "inner"]
    assert len(shop.portal.wait_for_logs(2)) == 2


def test_a_repeat_starts_no_guarded_callback_twice(shop):
    def book(entry):
        return shop.book.si(entry)

    def ended(entry, times):
        return shop.ledger().count(entry) == times

    ends = [book("b") | shop.note.si("1"), group(book("c") | book("d") | shop.note.si("2"), book("e"))]
    task_id = str(uuid4())
    for times in (1, 2):
        book("a").apply_async(task_id=task_id, link=ends)
        eventually(lambda times=times: ended("1", times) and ended("2", times) and "e" in shop.ledger())

    assert shop.ledger() == [*"1122abcde"]


def test_a_guarded_task_that_ends_with_no_result_loses_no_write_silently(shop, application):
    task_id = str(uuid4())
    for times in (1, 2):
        # Only a task that may have run before reports its success.
        shop.book.apply_async(["kept"], {"then": "ignore"}, task_id=task_id, headers={APPLIED: "maybe"})
        eventually(lambda times=times: _successes(shop, task_id) == times)
    shop.book.delay(then="replace")
    shop.book.delay("undone", then="replace")

    [log] = shop.logs(application)
    eventually(lambda: shop.ledger().count("replacement") == 2)
    assert "cannot both write and replace" in log.message
    assert shop.ledger() == ["kept", "replacement", "replacement"]


def _successes(shop, task_id):
    return sum(each.get("idempotency_key") == task_id for each in shop.portal.successes)


@on_both
def test_the_guard_settles_doubt(shop, finish, actor, application):
    for task in (shop.pay, shop.hang):
        task.delay(task.name)
        os.kill(shop.hanging(task.name), signal.SIGKILL)
    lost, unguarded = sorted(shop.logs(application, 2), key=lambda log: log.endpoint, reverse=True)
    shop.pay.delay("again")
    os.kill(shop.hanging("again"), signal.SIGKILL)
    [applied] = shop.logs(application)
    shop.fix()
    shop.pay.apply_async(["again"], task_id=applied.idempotency_key)
    eventually(shop.ledger)
    logs = [lost, applied, unguarded]
    assert {operation_of(log).state for log in logs} == {"in_doubt"}

    assert ask_now(actor).queued == 3
    eventually(lambda: shop.relay(application))

    assert [operation_of(log).state for log in logs] == ["failed", "delivered", "in_doubt"]
    assert finish(start(actor, logs)) == {"delivered": 1, "skipped": 2}
    assert shop.ledger() == ["again", "shop.pay"]


@on_both
def test_a_send_is_unknown_only_when_the_broker_may_have_taken_it(shop):
    queue = f"sends-{uuid4()}"
    taken_from(shop.broker.url, queue)
    message = Publication(queue, b"[[], {}, {}]", {"id": "cut-here"}, {})

    def send(url, publication=message, **settings):
        async def run():
            sender = CelerySender(CeleryTarget(broker_url=url, allowed_tasks=(), **settings))
            result = await sender.publish(publication)
            await sender.close()
            return result.outcome, result.kind

        return asyncio.run(run())

    with CuttingProxy(shop.broker.port, after=b"cut-here") as proxy:
        through = shop.broker.url.replace(f":{shop.broker.port}", f":{proxy.port}")
        assert send(through) == ("unknown", "connection_lost")
    assert send(through) == ("retry", "refused")
    assert send(shop.broker.url.replace(PASSWORD, "wrong")) == ("unauthorized", "broker_denied")
    assert send(shop.broker.tls_url) == ("retry", "tls")
    assert send(shop.broker.tls_url, ca_certificates=shop.broker.ca) == ("queued", "")
    assert len(taken_from(shop.broker.url, queue)) == 2
    # RabbitMQ has no such queue, and on Redis this key holds something else.
    assert send(shop.broker.url, message._replace(queue="_kombu.binding.celery")) == (
        "rejected",
        "unknown_queue",
    )
    target = CeleryTarget(broker_url=shop.broker.url, allowed_tasks=())
    misnamed = replace(
        target,
        broker_url=shop.broker.tls_url.replace("127.0.0.1", "localhost"),
        ca_certificates=shop.broker.ca,
    )
    assert [asyncio.run(probe(each)).kind for each in (target, misnamed)] == ["", "tls"]


@pytest.mark.slow
@pytest.mark.parametrize(("how", "pool"), [(signal.SIGQUIT, "threads"), (signal.SIGKILL, "prefork")])
def test_a_task_is_not_lost_with_its_whole_worker(shop, finish, actor, application, how, pool):
    shop.note.delay("done").get(timeout=60)
    shop.hang.delay("a")
    shop.hanging("a")

    os.kill(shop.worker.pid, how)
    eventually(lambda: not shop.worker.alive)
    shop.restart("--pool", pool)

    [log] = shop.logs(application)
    assert (log.endpoint, operation_of(log).state) == ("shop.hang", "in_doubt")
    shop.fix()
    assert finish(send_again(actor, [operation_of(log).pk], "Not in the ledger.")) == {"delivered": 1}
    assert (shop.ledger(), shop.portal.logs) == (["a", "done"], [])


def test_djangos_user_writes_and_guard_work_in_a_task(shop, tmp_path):
    environment = sdk_environment(shop.portal, tmp_path) | {
        "TASKS_DIR": tmp_path,
        "TASKS_BROKER": shop.broker.url,
    }
    site = Process(
        "site", [sys.executable, "-m", "tests.sdk.django_tasks"], environment, options={"cwd": ROOT}
    )
    site.start()
    try:
        site.wait_until(lambda: any("committed" in log["message"] for log in shop.portal.logs))
    finally:
        site.stop()

    assert [(log["message"], log.get("applied")) for log in shop.portal.logs] == [
        ("'bad, rolled back'", None),
        ("'bad, committed'", "maybe"),
    ]
    assert {(log["correlation_id"], log["request_context"]["user_id"]) for log in shop.portal.logs} == {
        ("tap-1", "7")
    }
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        assert db.execute("SELECT * FROM ledger").fetchall() == [("good",), ("bad, committed",)]


def test_the_file_of_running_tasks_stays_small_and_survives_a_torn_entry(tmp_path):
    def message(name):
        return Message(name, "id", {"note": "a b\nc"}, {}, b"[\n" + b" " * 5000 + b"]", 1.5)

    running = RunningTasks(tmp_path)
    running.add(message("first"))
    for _ in range(500):
        running.remove(running.add(message("done")))
    running.add(message("last")._replace(headers={"x-death": [date(2027, 1, 4)]}))
    running.add(message("torn"))
    [path] = tmp_path.iterdir()
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(b"torn") + 100].ljust(len(content), b"\0"))
    assert path.stat().st_size < 1_100_000
    assert list(RunningTasks(tmp_path).of_dead_workers()) == []

    running.abandon()

    assert list(running.of_dead_workers()) == [
        message("first"),
        message("last")._replace(headers={"x-death": ["2027-01-04"]}),
    ]
    assert list(tmp_path.iterdir()) == []
