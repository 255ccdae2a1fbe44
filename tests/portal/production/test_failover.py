"""A copy of the database takes over, and has not heard of the latest sends."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import psycopg
import pytest

from portal.datadir import DataDir
from portal.stack import programs, servers
from portal.stack.postgres import PrivatePostgres
from tests.support.processes import ERRATA
from tests.support.target import LedgerTarget

pytestmark = pytest.mark.slow

START_A_JOB = """
from errors.base.access.actors import system_actor
from errors.base.access.models import Application
from replay.pausing import notice_restore
from tests.support.replaying import add_failures, add_target, start
actor = system_actor(Application.objects.get())
notice_restore()
add_target(actor, {url!r})
start(actor, add_failures(actor.application, 3))
"""
# With no sweep, so that the sender alone must notice.
SEND = "from tests.support.replaying import send_all; send_all()"
RESUME_AND_SEND = f"""
from errors.base.access.actors import system_actor
from replay.jobs.control import resume_job
from replay.models import Job
job = Job.objects.get()
resume_job(system_actor(job.application), job.pk)
{SEND}
"""
PAUSES = "SELECT state, pause, automatic_paused <> '' FROM replay_job, replay_target"


class Server:
    def __init__(self, data, stack):
        self.data = data
        self.process = servers.start_postgres(data, stack.enter_context(servers.claimed(data)))
        stack.callback(self.process.stop)

    def errata(self, *arguments, url=None):
        environment = os.environ | {
            "DATABASE_URL": url or self.data.private_database_url(),
            "PYTHONPATH": ".",
        }
        subprocess.run([ERRATA, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)

    def rows(self, query, url=None):
        with psycopg.connect(url or self.data.private_database_url(), autocommit=True) as connection:
            return connection.execute(query).fetchall()

    def client_program(self, name):
        major = int((self.data.postgres / "data" / "PG_VERSION").read_text())
        return programs.postgres_folder(major, user=None) / name


@pytest.fixture
def stack():
    with ExitStack() as made:
        yield made


def standby_of(primary, folder, stack):
    data = DataDir(folder)
    data.path.mkdir()
    shutil.copy(primary.data.secrets_file, data.secrets_file)
    cluster = data.postgres / "data"
    copying = ["--checkpoint=fast", "--no-sync", "-d", primary.data.private_database_url(), "-D", cluster]
    subprocess.run([primary.client_program("pg_basebackup"), *copying], check=True)
    (cluster / "standby.signal").touch()
    owner = primary.data.postgres.stat()
    for path in (cluster, *cluster.rglob("*")):
        os.chown(path, owner.st_uid, owner.st_gid)
    return Server(data, stack)


def test_a_promoted_standby_and_a_loaded_dump_send_nothing_until_an_admin_resumes(tmp_path, stack):
    service = stack.enter_context(LedgerTarget())
    primary = Server(DataDir(tmp_path / "primary"), stack)
    primary.errata("migrate", "--skip-checks")
    primary.errata("shell", "-c", START_A_JOB.format(url=service.url))
    standby = standby_of(primary, tmp_path / "standby", stack)
    dump = subprocess.check_output([primary.client_program("pg_dump"), primary.data.private_database_url()])

    # A crash and a restart are neither.
    primary.process.kill()
    primary.process.start()
    primary.process.wait_until(PrivatePostgres(primary.data).accepts_connections)
    primary.errata("shell", "-c", SEND)
    assert (primary.rows(PAUSES), len(service.requests)) == ([("finished", "", False)], 3)

    assert standby.rows("SELECT pg_promote()") == [(True,)]
    standby.errata("shell", "-c", SEND)
    assert (standby.rows(PAUSES), len(service.requests)) == ([("paused", "everything", True)], 3)

    loaded = PrivatePostgres(primary.data).create_database("loaded")
    loading = [primary.client_program("psql"), "--quiet", "--single-transaction", loaded]
    subprocess.run(loading, input=dump, check=True, stdout=subprocess.DEVNULL)
    primary.errata("shell", "-c", SEND, url=loaded)
    assert (primary.rows(PAUSES, loaded), len(service.requests)) == ([("paused", "everything", True)], 3)

    standby.errata("shell", "-c", RESUME_AND_SEND)
    assert (standby.rows(PAUSES), len(service.requests)) == ([("finished", "", True)], 6)
