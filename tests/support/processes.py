"""The portal's real processes, on the database that the test itself sees."""

import os
import sys
from pathlib import Path

import httpx
import pytest
import redis

from portal.stack import servers
from portal.stack.postgres import PrivatePostgres
from portal.stack.process import Process
from tests.support.ports import free_port

ERRATA = str(Path(sys.executable).with_name("errata"))


def is_ready(url):
    try:
        return httpx.get(f"{url}/readyz", trust_env=False, verify=False).status_code == 200
    except httpx.TransportError:
        return False


class Services:
    """PostgreSQL and Redis. A test that stops or kills one must bring it back with `revive`."""

    def __init__(self, data, lock, cleanup):
        self.data = data
        self.postgres = servers.start_postgres(data, lock)
        cleanup.callback(self.postgres.stop)
        self.redis = servers.start_redis(data, lock)
        cleanup.callback(self.redis.stop)
        self._server = PrivatePostgres(data)

    def database_url(self, name):
        return self.data.private_database_url(name)

    def create_database(self, name):
        return self._server.create_database(name)

    def flush_redis(self):
        with redis.Redis.from_url(self.data.redis_url()) as client:
            client.flushall()

    def revive(self):
        from django.db import connection

        if not self.redis.alive:
            self.redis.start()
            self.redis.wait_until(lambda: servers.is_listening(self.data.sockets / "redis.sock"))
        if not self.postgres.alive:
            self.postgres.start()
            self.postgres.wait_until(self._server.accepts_connections)
            connection.close()


class Roles:
    """Starts `errata ROLE` processes and kills them afterwards. Their output is in `process.log`."""

    def __init__(self, services, folder, database="test_errata", *, program=ERRATA):
        self.services = services
        self.program = program
        self.database = database
        self.folder = folder
        self.started = []

    def environment(self, **settings):
        """For running any `errata` command against the test database."""
        database = self.services.database_url(self.database)
        return os.environ | {"DATABASE_URL": database, "ERRATA_WEB_PROCESSES": "1"} | settings

    def start(self, *arguments, **settings):
        log = self.folder / f"{arguments[0]}-{len(self.started)}.log"
        log.unlink(missing_ok=True)
        process = Process(arguments[0], [self.program, *arguments], self.environment(**settings), log)
        self.started.append(process)
        process.start()
        return process

    def web(self, **settings):
        """Waits until it is ready. The address is `process.url`."""
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        process = self.start("web", "--port", str(port), **({"ERRATA_PUBLIC_URL": url} | settings))
        process.url = url
        process.wait_until(lambda: is_ready(url))
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill()
            if output := process.log.read_text(errors="replace"):
                print(f"--- {process.log.name}\n{output[-6000:]}")


@pytest.fixture
def roles(transactional_db, services, tmp_path):
    services.flush_redis()
    try:
        with Roles(services, tmp_path) as roles:
            yield roles
    finally:
        services.revive()


@pytest.fixture(scope="session")
def shared_web(django_db_setup, services, tmp_path_factory):
    with Roles(services, tmp_path_factory.mktemp("web")) as roles:
        yield roles.web()


@pytest.fixture
def web(transactional_db, shared_web):
    """The address of a real web process. Tests share it, so they must not stop it."""
    already_logged = shared_web.log.stat().st_size
    yield shared_web.url
    print(shared_web.log.read_bytes()[already_logged:].decode())
