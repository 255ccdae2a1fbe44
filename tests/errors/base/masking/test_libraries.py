"""Errors that the libraries really raise, whose secret is in neither the payload nor a header."""

import asyncio
import shlex
import subprocess
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import asyncpg
import psycopg
import pydantic
import pytest
import sqlalchemy as sa
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db import DatabaseError, connection, models, transaction
from sqlalchemy.ext.asyncio import create_async_engine

from errors.base.masking import Masker, Report

TOKEN = "Rk7mP2vX9qLw4Tz8Yb3Nc6Hd"
SECRETS = [TOKEN, "".join(f"Qz{n}Wv" for n in range(80)), "Zq9'x, (Kj4\"w) Vb7"]
TABLE = "create temp table users (id int check (id > 0), city text, api_token text, unique (api_token, id))"
USERS = sa.table("users", sa.column("id", sa.Integer), sa.column("city"), sa.column("api_token"))

pytestmark = pytest.mark.parametrize("secret", SECRETS, ids=["token", "long", "punctuated"])


def pieces(secret):
    return {secret[at : at + 5] for at in range(len(secret) - 4)}


def check(error, secret, *stays):
    """As a message, a traceback and a repr."""
    assert any(piece in f"{error} {error!r}" for piece in pieces(secret))
    for text in (str(error), "".join(traceback.format_exception(error)), repr(error)):
        masked = Masker().mask(Report(fields={"message": text}, body=b'{"city":"Tula"}')).fields["message"]
        assert [piece for piece in pieces(secret) if piece in masked] == [], masked
        # Quotes inside a value blur its end, and then more is masked.
        if secret.isalnum():
            assert [good for good in stays if good in text and good not in masked] == [], masked


def in_own_loop(coroutine):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


@pytest.fixture
def server(db):
    settings = connection.settings_dict
    return {name: settings[name.upper()] or None for name in ("host", "port", "user", "password")}


def url(driver, server):
    query = {name: str(server[name]) for name in ("host", "port") if server[name]}
    name = connection.settings_dict["NAME"]
    return sa.URL.create(driver, server["user"], server["password"], database=name, query=query)


@pytest.mark.parametrize("driver", ["sqlite", "postgresql+psycopg", "postgresql+asyncpg"])
def test_sqlalchemy(server, driver, secret):
    row = {"id": -1, "city": "Tula", "api_token": secret}
    failing = [
        (USERS.insert(), row),
        (USERS.insert(), [row] * 12),
        (USERS.insert().values([row] * 2),),
        (USERS.insert().values([row] * 60),),
        (USERS.update().values(city="Tula", id=sa.func.nothing()).where(USERS.c.api_token == secret),),
        (sa.select(sa.func.nothing(secret, "Tula")),),
    ]

    def fail(session):
        session.execute(sa.text(TABLE))
        session.commit()
        for arguments in failing:
            with pytest.raises(sa.exc.DBAPIError) as raised:
                session.execute(*arguments)
            session.rollback()

            check(raised.value, secret, "Tula", "INSERT INTO users (id, city, api_token)", "sqlalche.me")

    async def fail_async():
        async with create_async_engine(url(driver, server), poolclass=sa.NullPool).connect() as session:
            await session.run_sync(fail)

    if driver.endswith("asyncpg"):
        in_own_loop(fail_async())
    else:
        address = "sqlite://" if driver == "sqlite" else url(driver, server)
        with sa.create_engine(address, poolclass=sa.NullPool).connect() as session:
            fail(session)


@pytest.mark.parametrize(
    ("statement", "stays"),
    [
        ("insert into users values (-1, 'Tula', %s)", "(-1, Tula, "),
        ("insert into users select 7, 'Tula', %s from generate_series(1, 2)", ", 7) already exists"),
        ("select %s::int", "for type integer"),
        ("select %s::uuid", "for type uuid"),
        ("select %s::json", "for type json"),
        ("select price, api_token = %s from users", 'column "price"'),
        ("select * from users where city = 'Tula' or api_token = %s or price = 1", 'column "price"'),
        ("select 'a' %s", "syntax error"),
    ],
)
def test_psycopg_and_djangos_cursor(server, statement, stays, secret):
    with closing(psycopg.connect(dbname=connection.settings_dict["NAME"], **server)) as session:
        session.execute(TABLE)
        with pytest.raises(psycopg.Error) as raised:
            psycopg.ClientCursor(session).execute(statement, [secret])
    check(raised.value, secret, stays)

    with connection.cursor() as cursor:
        cursor.execute(TABLE)
        with pytest.raises(DatabaseError) as raised, transaction.atomic():
            cursor.execute(statement, [secret])
    check(raised.value, secret, stays)


def test_asyncpg(server, secret):
    insert = "insert into users values ($1, $2, $3)"

    async def fail():
        session = await asyncpg.connect(database=connection.settings_dict["NAME"], **server)
        try:
            await session.execute(TABLE)
            for call in (
                session.execute(insert, secret, "Tula", "a"),
                session.execute(insert, -1, "Tula", secret),
                session.execute(insert, 1, "Tula", [secret]),
                session.executemany(insert, [(secret, "Tula", "a")]),
                session.executemany(insert, [(7, "Tula", secret)] * 2),
            ):
                with pytest.raises(asyncpg.PostgresError) as raised:
                    await call
                check(raised.value, secret, "Tula", "cannot be interpreted as an integer", "expected str")
        finally:
            await session.close()

    in_own_loop(fail())


def test_djangos_fields(secret):
    for field in (
        models.UUIDField(),
        models.IntegerField(),
        models.DateField(),
        models.TextField(choices={"a": "a"}),
    ):
        with pytest.raises(ValidationError) as raised:
            field.clean(secret, None)
        check(raised.value, secret, "is not a valid", "must be an integer")
    with pytest.raises(ValueError, match="expected a number") as raised:
        get_user_model().objects.filter(id=secret)
    if secret.isalnum():
        check(raised.value, secret, "Field 'id' expected a number")


class Account(pydantic.BaseModel):
    city: int
    password: str = pydantic.Field(max_length=8)
    age: int


def test_pydantic(secret):
    for values in (
        {"city": "Omsk", "password": secret, "age": 7},
        {"city": 1, "password": secret},
        {"password": secret, "city": 1, "note": "a"},
        {"city": 1, "note": "x" * 30, "password": secret, "n": 1},
        [secret],
    ):
        with pytest.raises(pydantic.ValidationError) as raised:
            Account.model_validate(values)
        check(raised.value, secret, "input_value='Omsk'", "input_type=dict]", "errors.pydantic.dev")
        for listed in (raised.value.json(), f"422: {raised.value.json()}", str(raised.value.errors())):
            check(ValueError(listed), secret, "Omsk", "Field required")
    with pytest.raises(pydantic.ValidationError) as raised:
        Account.model_validate_json(f'{{"city": 1, "note": "{"x" * 30}", "password": "{secret}"')
    check(raised.value, secret, "json_invalid")


@pytest.mark.parametrize(
    "arguments",
    [["--password", "§"], ["--password=§"], ["-p§"], ["-a", "§"], ["login", "§"]],
)
@pytest.mark.parametrize("shell", [False, True])
def test_subprocess(arguments, shell, secret):
    command = ["false", *(each.replace("§", secret) for each in arguments), "--city", "Omsk", "/tmp/a.sql"]
    with pytest.raises(subprocess.CalledProcessError) as raised:
        subprocess.run(shlex.join(command) if shell else command, shell=shell, check=True)
    check(raised.value, secret, "false", "Omsk", "/tmp/a.sql", "returned non-zero exit status 1")
