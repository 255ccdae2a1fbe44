import asyncio
import json
import subprocess
from datetime import UTC, datetime
from uuid import uuid4

import asyncpg
import psycopg
import pytest
from django.db import connection, transaction

from errors.base.access.actors import system_actor
from errors.base.core.problems import Conflict
from errors.ingest import quarantine
from errors.ingest.models import QuarantinedRecord
from errors.ingest.sources.inbox import draining, setup
from errors.ingest.sources.models import Inbox
from errors.ingest.sources.tasks import drain_inboxes
from errors.logs.models import ErrorLog, NoReplay
from tests.support.refusals import REFUSED, refusing_some_logs

BODY = '{"z": 1.10, "z": 1e2,  "nul": "\\u0000", "товар": "ГРЕЧКА"}'
CONTEXT = json.dumps({"user_id": "usr_204", "endpoint": "/api/v1/fridge/add-by-text", "method": "POST"})
INSERT = """INSERT INTO fact_error_logs
    (timestamp, correlation_id, service_name, error_code, exception_class, message,
     request_context, raw_payload)
    VALUES ($1, $2::uuid, $3, $4, $5, $6, $7::jsonb, $8{cast})"""


@pytest.fixture
def url(transactional_db, actor):
    yield setup.connection_url(*setup.open_inbox(actor))
    for inbox in Inbox.objects.all():
        setup.close_inbox(system_actor(inbox.application))


def psql(url, statement):
    return subprocess.run(["psql", "-X", url, "-c", statement], capture_output=True, text=True, check=False)


def insert(url, *messages):
    with psycopg.connect(url) as sender:
        rows = [[message] for message in messages]
        sender.cursor().executemany("INSERT INTO fact_error_logs (message) VALUES (%s)", rows)


def test_rows_from_psql_become_logs_and_a_bad_one_is_quarantined(url, actor, settings):
    settings.MAX_PAYLOAD_BYTES = 100
    result = psql(
        url,
        f"""INSERT INTO fact_error_logs VALUES
        ('2026-01-04 12:15:02+03', 'c1', 'food', 'ERR-702', 'DataError', 'no', '{CONTEXT}', '{BODY}'),
        ('infinity', 'c2', 'food', 'ERR-702', NULL, NULL, '{CONTEXT}', NULL),
        (now(), 'c3', 'food', NULL, NULL, 'too long', NULL, repeat('x', 101))""",
    )
    assert result.stderr == ""

    assert (drain_inboxes(), drain_inboxes()) == (True, False)

    exact, bare = ErrorLog.objects.order_by("id")
    assert (exact.source, exact.user_id, exact.content_type) == ("sql", "usr_204", "application/json")
    assert exact.timestamp == datetime(2026, 1, 4, 9, 15, 2, tzinfo=UTC)
    assert bytes(exact.payload) == BODY.encode()
    assert (bare.no_replay, bare.bad_timestamp) == (NoReplay.NO_PAYLOAD, "infinity")
    assert "larger than" in QuarantinedRecord.objects.get().reason
    settings.MAX_PAYLOAD_BYTES = 200
    assert quarantine.resubmit(actor, None).stored == 1


def test_asyncpg_inserts_work_with_the_casts_that_teams_write(url):
    cases = [
        ("", BODY, BODY.encode()),
        ("::json", BODY, BODY.encode()),
        ("::jsonb", '{"b":1.10,"a":2}', b'{"a": 2, "b": 1.10}'),
        ("::jsonb", '"a=1&b=2"', b"a=1&b=2"),
        ("::bytea", b"\xff\xd8\xff\x00", b"\xff\xd8\xff\x00"),
        ("", '{"cut": ', b'{"cut": '),
        ("", "", b""),
    ]

    async def send():
        sender = await asyncpg.connect(url)
        for cast, payload, _ in cases:
            await sender.execute(
                INSERT.format(cast=cast),
                *(datetime.now(UTC), uuid4(), "food", "ERR-702", "DataError", "no", CONTEXT, payload),
            )
        await sender.close()

    asyncio.run(send())
    drain_inboxes()

    assert [bytes(log.payload) for log in ErrorLog.objects.order_by("id")] == [body for *_, body in cases]


def test_the_role_can_do_nothing_but_insert_into_its_own_inbox(url, other_application):
    other, _ = setup.open_inbox(system_actor(other_application))
    for statement in (
        "SELECT * FROM fact_error_logs",
        "DELETE FROM fact_error_logs",
        "CREATE TABLE mine (a int)",
        "SELECT * FROM public.fact_error_logs",
        "INSERT INTO public.fact_error_logs (message) VALUES ('x')",
        f"INSERT INTO {other.schema}.fact_error_logs (message) VALUES ('x')",
    ):
        assert "permission denied" in psql(url, statement).stderr, statement


def test_rows_stay_in_the_inbox_when_storing_them_fails(url, monkeypatch):
    insert(url, "one", "two", "three")
    with monkeypatch.context() as patch:
        patch.setattr(draining, "store_usable", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            drain_inboxes()

    monkeypatch.setattr(draining, "BATCH_BYTES", 4)

    assert [draining.drain(Inbox.objects.get()) for _ in range(3)] == [2, 1, 0]
    assert ErrorLog.objects.count() == 3


def test_a_new_password_ends_the_old_one_and_closing_keeps_what_was_waiting(url, api):
    admin = api()
    renewed = admin.post("/api/v1/sql-inbox").json()["url"]

    assert "password authentication failed" in psql(url, "SELECT 1").stderr
    assert ":PASSWORD@" in admin.get("/api/v1/sql-inbox").json()["url"]
    insert(renewed, "last words")
    assert admin.delete("/api/v1/sql-inbox").status_code == 204
    assert ErrorLog.objects.get().message == "last words"
    assert psql(renewed, "SELECT 1").returncode != 0


def test_a_database_user_who_may_not_create_roles_is_told_what_to_ask_for(actor):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE ROLE modest; GRANT ALL ON ALL TABLES IN SCHEMA public TO modest")
        cursor.execute("ALTER DATABASE test_errata OWNER TO modest; SET LOCAL ROLE modest")
        with pytest.raises(Conflict, match="may not create roles") as refusal:
            setup.open_inbox(actor)

        cursor.execute(f"RESET ROLE; {str(refusal.value).partition('again: ')[2]} SET LOCAL ROLE modest")
        inbox, password = setup.open_inbox(actor)

        cursor.execute(
            "SELECT has_table_privilege(%s, %s, 'INSERT')", [inbox.role, f"{inbox.schema}.fact_error_logs"]
        )
        assert (cursor.fetchone(), password) == ((True,), None)
        transaction.set_rollback(True)


def test_a_row_that_postgresql_refuses_does_not_block_the_inbox(url):
    insert(url, "first", REFUSED, "last")
    with refusing_some_logs():
        assert (drain_inboxes(), drain_inboxes()) == (True, False)

    assert sorted(ErrorLog.objects.values_list("message", flat=True)) == ["first", "last"]
    assert "CheckViolation" in QuarantinedRecord.objects.get().reason


def test_an_inbox_that_someone_has_locked_is_not_waited_for(url):
    insert(url, "waiting")
    with psycopg.connect(**connection.get_connection_params()) as owner:
        owner.execute(draining.statement(Inbox.objects.get(), "LOCK TABLE {schema}.fact_error_logs"))
        assert drain_inboxes() is False
    assert drain_inboxes() is True
