"""What counts as a committed write, on real PostgreSQL."""

import asyncio
from contextlib import suppress
from urllib.parse import unquote
from uuid import uuid4

import psycopg
import pytest
import sqlalchemy as sa
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group, update_last_login
from django.contrib.sessions.backends.db import SessionStore
from django.db import DatabaseError, InterfaceError, connection, transaction
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from errata_sdk import django_writes, set_applied, sqlalchemy_writes
from errata_sdk.context import Context, running
from errata_sdk.sql import effects_of
from errata_sdk.work import Work

IGNORED = frozenset({"django_session", "audit"})
FAILURES = (ZeroDivisionError, DatabaseError, InterfaceError, sa.exc.SQLAlchemyError)


def applied_by(handler, *arguments):
    work = Work(IGNORED, str)
    with running(Context(None, work=work)), suppress(*FAILURES):
        handler(*arguments)
    return work.applied()


@pytest.mark.parametrize(
    ("sql", "writes"),
    [
        ("SELECT * FROM orders FOR UPDATE", False),
        ("with a as (select 'delete from b' from c for no key update) select * from a", False),
        ("(select 1) union (select 2) -- ; delete from orders", False),
        ("set local statement_timeout = 5; show timezone;", False),
        ('UPDATE "auth_user" SET "last_login" = %s WHERE "auth_user"."id" = %s', False),
        ('insert into public."AUDIT" values (1) on conflict (id) do update set n = 2', False),
        ("UPDATE users SET last_login=%s, balance=%s WHERE id = 1", True),
        ("/* app */\n  Insert\nInto `orders` select * from audit", True),
        ("with moved as (delete from orders returning *) insert into audit select * from moved", True),
        ("insert into audit_orders values (1)", True),
        ("SELECT 1; delete from orders", True),
        ("call transfer(1, 2)", True),
        ("truncate orders", True),
    ],
)
def test_a_statement_is_read_for_the_tables_that_it_writes(sql, writes):
    assert any(statement.writes_beyond(IGNORED) for statement in effects_of(sql)) is writes


def create(name=None):
    Group.objects.create(name=name or uuid4().hex)


@transaction.atomic
def rolled_back():
    create()
    raise ZeroDivisionError


@transaction.atomic
def only_a_savepoint_rolled_back(outer_write):
    outer_write()
    with suppress(ZeroDivisionError):
        rolled_back()


@transaction.atomic
def commit_hook_fails():
    transaction.on_commit(lambda: 1 / 0)
    create()


@transaction.atomic
def commit_is_refused():
    Group.permissions.through.objects.create(group_id=-1, permission_id=-1)


@transaction.atomic
def connection_is_lost(before_commit):
    create()
    raw = connection.connection
    with psycopg.connect(raw.info.dsn, password=raw.info.password) as other:
        other.execute("SELECT pg_terminate_backend(%s, 60000)", [raw.info.backend_pid])
    before_commit()


def test_django_writes_count_once_they_may_be_committed(transactional_db):
    django_writes.watch()
    create("taken")
    user = get_user_model().objects.create(username="anna")
    writes = {
        "autocommit": create,
        "atomic": transaction.atomic(create),
        "before a failed savepoint": lambda: only_a_savepoint_rolled_back(create),
        "before a rollback": lambda: (create(), rolled_back()),
        "before a refused statement": lambda: (create(), create("taken")),
        "before a failing hook": commit_hook_fails,
        "a commit with no answer": lambda: connection_is_lost(lambda: None),
        "after saying no": lambda: (set_applied("no"), create()),
    }
    harmless = {
        "a read": Group.objects.count,
        "a rollback": rolled_back,
        "a savepoint's rollback": lambda: only_a_savepoint_rolled_back(lambda: None),
        "a refused statement": lambda: create("taken"),
        "a refused commit": commit_is_refused,
        "a connection lost before the commit": lambda: connection_is_lost(create),
        "the next transaction": transaction.atomic(Group.objects.count),
        "a session": lambda: SessionStore().create(),
        "a sign-in": lambda: update_last_login(None, user),
    }

    results = {name: applied_by(handler) for name, handler in (writes | harmless).items()}

    assert results == dict.fromkeys(writes, "maybe") | dict.fromkeys(harmless)


def insert(db, number, table="orders"):
    db.execute(sa.text(f"INSERT INTO {table} VALUES (:number)"), {"number": number})


def in_a_savepoint(db):
    with suppress(ZeroDivisionError), db.begin_nested():
        insert(db, 5)
        raise ZeroDivisionError
    db.commit()


def autocommit(db, table, number):
    db.connection(execution_options={"isolation_level": "AUTOCOMMIT"})
    insert(db, number, table)


SQLALCHEMY_CASES = {
    "a commit": (lambda db: (insert(db, 1), db.commit()), "maybe"),
    "autocommit": (lambda db: autocommit(db, "orders", 2), "maybe"),
    "an error after a commit": (lambda db: (insert(db, 3), db.commit(), insert(db, -1)), "maybe"),
    "no commit": (lambda db: insert(db, 4), None),
    "a rollback": (lambda db: (insert(db, 4), db.rollback(), db.commit()), None),
    "a savepoint's rollback": (in_a_savepoint, None),
    "a refused commit": (lambda db: (insert(db, 1), db.commit()), None),
    "a refused statement": (lambda db: autocommit(db, "orders", -1), None),
    "a listed table": (lambda db: (insert(db, 1, "audit"), db.commit()), None),
}


@pytest.mark.parametrize("driver", ["psycopg", "asyncpg"])
def test_sqlalchemy_writes_count_once_they_may_be_committed(services, driver):
    database = services.create_database(f"writes_{uuid4().hex}")
    url = sa.make_url(database)
    url = url.set(drivername=f"postgresql+{driver}", host=unquote(url.host))
    with psycopg.connect(database) as db:
        db.execute("CREATE TABLE orders (n int CHECK (n > 0) UNIQUE DEFERRABLE INITIALLY DEFERRED)")
        db.execute("CREATE TABLE audit (n int)")
    sqlalchemy_writes.watch()

    async def run_async(case):
        async with AsyncSession(create_async_engine(url, poolclass=sa.NullPool)) as session:
            await session.run_sync(case)

    def run(case):
        if driver == "asyncpg":
            return asyncio.run(run_async(case))
        with Session(sa.create_engine(url, poolclass=sa.NullPool)) as session:
            return case(session)

    results = {name: applied_by(run, case) for name, (case, _) in SQLALCHEMY_CASES.items()}

    assert results == {name: expected for name, (_, expected) in SQLALCHEMY_CASES.items()}
    with psycopg.connect(database) as db:
        assert db.execute("SELECT n FROM orders ORDER BY n").fetchall() == [(1,), (2,), (3,)]


def test_the_service_can_say_so_itself():
    assert applied_by(set_applied, "yes") == "yes"
    assert applied_by(lambda: (set_applied("maybe"), set_applied("no"))) == "no"
    with pytest.raises(ValueError, match="not True"):
        set_applied(True)
