"""The guard, in real DRF and FastAPI services on PostgreSQL, and by itself."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import MetaData, create_engine, text
from sqlalchemy.orm import sessionmaker

from errata_sdk.once import Key, KeyReusedError, KeyRunningError
from errata_sdk.once.sqlalchemy import SQLAlchemyGuard
from tests.sdk.banks.running import dying_at_commit
from tests.sdk.peers import replay_headers, until

WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"


@pytest.fixture
def user():
    return uuid4().hex


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


@contextmanager
def held_inside(bank, **request):
    """A payment that has written its row, and stays in its handler until the block ends."""
    with ThreadPoolExecutor(1) as phone, psycopg.connect(bank.database) as db:
        db.execute("SELECT pg_advisory_xact_lock(7)")
        first = phone.submit(bank.pay, "wait", **request)
        until(lambda: bank.query(WAITING))
        yield first


def test_a_retry_and_a_replay_get_the_first_answer(bank, user):
    body = json.dumps({"amount": 5, "then": ""}, separators=(",", ":")).encode()
    signed = replay_headers("/payments", body, user=user, key="k") | {"Content-Type": "application/json"}

    first, retry = bank.pay(key="k", user=user), bank.pay(key="k", user=user)
    replay = bank.client.post("/payments", content=body, headers=signed)

    assert (first.status_code, list(first.json()), bank.payments(user)) == (201, ["id"], 1)
    for again in (retry, replay):
        assert (again.status_code, again.content, again.headers["Idempotent-Replayed"]) == (
            201,
            first.content,
            "true",
        )
        assert [again.headers[name] for name in ("Location", "Content-Type")] == [
            first.headers["Location"],
            "application/json",
        ]
    assert "Idempotent-Replayed" not in first.headers


def test_a_key_belongs_to_one_user_one_tenant_and_one_body(bank, user):
    bank.pay(key="k", user=user)

    assert bank.pay(key="k", user=user, amount=6).status_code == 422
    assert bank.pay(key="k", user=user, **{"X-Tenant-ID": "south"}).status_code == 201
    assert bank.pay(key="k", user=f"{user}-2").status_code == 201
    assert [bank.pay(user=user).status_code for _ in range(2)] == [201, 201]
    assert (bank.payments(user), bank.payments(f"{user}-2")) == (4, 1)


def test_a_running_key_gets_409_and_nobody_can_say_that_it_was_not_applied(bank, user):
    with held_inside(bank, key="k", user=user) as first:
        twin = bank.pay("wait", key="k", user=user)
        meanwhile = bank.was_applied("k", user, first_at=ago())

    assert (twin.status_code, twin.headers["Retry-After"], meanwhile) == (409, "1", "unknown")
    assert (first.result().status_code, bank.payments(user)) == (201, 1)
    assert bank.was_applied("k", user, first_at=ago(days=400), guarded=False) == "yes"


@pytest.mark.parametrize("then", ["raise", "wrap", "return 409", "return 503", "late user"])
def test_a_failure_leaves_neither_work_nor_key(bank, user, then):
    failed = bank.pay(then, key="k", user=user)

    log = bank.log_of(failed)
    assert (failed.is_error, bank.payments(user), log.get("applied"), log["guarded"]) == (True, 0, None, True)
    assert bank.was_applied("k", user, first_at=ago()) == "no"
    assert (bank.pay(key="k", user=user).status_code, bank.payments(user)) == (201, 1)


def test_a_lost_connection_frees_the_key(bank, user):
    with held_inside(bank, key="k", user=user) as first:
        bank.query(f"SELECT pg_terminate_backend(pid, 60000) FROM ({WAITING}) AS waiting")

    assert first.result().status_code == 500
    assert (bank.pay("wait", key="k", user=user).status_code, bank.payments(user)) == (201, 1)


def test_a_commit_whose_answer_never_came_is_settled_by_the_key(bank, user):
    bank.query(dying_at_commit("payments", "NEW.amount = 13"))

    log = bank.log_of(bank.pay(key="k", user=user, amount=13))

    assert (log["applied"], log["guarded"]) == ("maybe", True)
    assert bank.was_applied("k", user, first_at=ago()) == "no"


def test_a_missing_key_proves_nothing_about_outside_work_or_after_keys_expire(bank, user):
    log = bank.log_of(bank.pay("call out", key="k", user=user))

    assert (log["applied"], "guarded" in log) == ("maybe", False)
    assert bank.was_applied("k", user, first_at=ago(), guarded=False) == "unknown"
    assert bank.was_applied("k", user, first_at=ago(days=31)) == "unknown"


@pytest.mark.parametrize("bank", ["drf-asgi"], indirect=True)
@pytest.mark.parametrize("path", ["/inherited", "/function", "/plain-async"])
def test_each_kind_of_django_view_can_be_guarded(bank, user, path):
    headers = {"Authorization": f"Bearer {user}", "Idempotency-Key": user}

    first, again = (bank.client.post(path, json={"amount": 5, "then": ""}, headers=headers) for _ in range(2))
    keyless = bank.client.post(path, json={}, headers=headers | {"Idempotency-Key": ""})

    assert (first.is_success, again.content, again.headers["Idempotent-Replayed"]) == (
        True,
        first.content,
        "true",
    )
    assert (keyless.status_code, keyless.json()) == (400, {"detail": "Send an Idempotency-Key header."})


@pytest.mark.parametrize("bank", ["fastapi-sync"], indirect=True)
def test_a_repeat_keeps_nothing_that_its_dependencies_did(bank, user):
    headers = {"Authorization": f"Bearer {user}", "Idempotency-Key": "k"}

    for _ in range(3):
        bank.client.post("/with-fee", json={"amount": 5, "then": ""}, headers=headers).raise_for_status()

    until(lambda: bank.payments(user) >= 3)
    assert bank.payments(user) == 3


def test_of_many_twins_one_is_applied(bank, user):
    with ThreadPoolExecutor(8) as phones:
        answers = list(phones.map(lambda n: bank.pay(key=f"k{n // 8}", user=user), range(24)))

    assert {answer.status_code for answer in answers} <= {201, 409}
    assert bank.payments(user) == len({answer.text for answer in answers if answer.status_code == 201}) == 3


@pytest.fixture(params=["postgresql", "sqlite"])
def guard(request, services, tmp_path):
    engine, metadata = create_engine(f"sqlite:///{tmp_path}/db"), MetaData()
    if request.param == "postgresql":
        url = services.create_database(f"keys_{uuid4().hex}")
        engine = create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(url))
    made = SQLAlchemyGuard(sessionmaker(engine), metadata)
    metadata.create_all(engine)
    with engine.begin() as db:
        db.execute(text("CREATE TABLE done (n int)"))
    yield made
    engine.dispose()


def column(guard, sql):
    with guard.engine.connect() as db:
        return db.scalars(text(sql)).all()


def test_work_outside_a_request_is_applied_once_whatever_it_commits(guard):
    def work(answer):
        def do(session):
            session.execute(text("INSERT INTO done VALUES (1)"))
            session.commit()
            session.execute(text("INSERT INTO done VALUES (2)"))
            session.rollback()
            return answer[0]

        return do

    key = Key.of("task", "7", content="[1]")
    with pytest.raises(IndexError):
        guard.run(key, work([]))

    assert [guard.run(key, work([answer])) for answer in (b"", b"second")] == [b"", b""]
    assert (column(guard, "SELECT n FROM done"), guard.applied([key], guarded_since=None)) == ([1], True)
    with pytest.raises(KeyReusedError):
        guard.run(Key.of("task", "7", content="[2]"), work([b""]))


def test_a_twin_that_got_past_the_lock_is_rolled_back(guard):
    key = Key.of("twin")
    guard.run(key, lambda _: b"first")

    def twin():
        with guard.transaction() as transaction:
            transaction.session.execute(text("INSERT INTO done VALUES (1)"))
            transaction.store(key, b"second")

    with pytest.raises(KeyRunningError):
        twin()
    assert column(guard, "SELECT n FROM done") == []


def test_expired_keys_go_as_new_ones_come(guard):
    for name in ("old", "young"):
        guard.run(Key.of(name), lambda _: b"")
    with guard.engine.begin() as db:
        db.execute(text("UPDATE errata_keys SET stored_at = 1 WHERE id = :id"), {"id": Key.of("old").id})
    sweeper = next(key for n in count() if (key := Key.of(str(n))).id.endswith("00"))

    guard.run(sweeper, lambda _: b"")

    assert set(column(guard, "SELECT id FROM errata_keys")) == {Key.of("young").id, sweeper.id}
