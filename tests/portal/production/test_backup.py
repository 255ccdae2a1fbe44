import base64
import shutil
import stat

import psycopg
import pytest
from django.conf import settings

from errors.base.vault.keyring import unseal
from errors.logs.originals import original_of
from portal.datadir import DataDir
from portal.stack.servers import is_listening
from replay.models import Job, JobState
from tests.support.logs import add_log

pytestmark = pytest.mark.slow

PRIVATE = {"DATABASE_URL": ""}
BREAK_THE_LAST_STEP = """
    CREATE FUNCTION crash() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
        IF current_query() LIKE '%until_restored RENAME%' THEN RAISE 'power cut'; END IF;
    END $$;
    CREATE EVENT TRIGGER crash ON ddl_command_start EXECUTE FUNCTION crash();
"""


def rows(url, query):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(query)
        return cursor.fetchall() if cursor.description else None


def refusal(result):
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    return result.stderr


@pytest.fixture
def log(transactional_db, application):
    return add_log(application, raw_payload={"товар": "ГРЕЧКА", "password": "hunter2-hunter2"})


@pytest.fixture
def backup(errata, log, api, tmp_path):
    """Of an instance that is in the middle of a replay."""
    target = {"service_name": log.service_name, "base_url": "http://127.0.0.1:1"}
    assert api().post("/api/v1/replay-targets", target, format="json").status_code == 201
    job = api().post("/api/v1/replay-jobs", {"log_ids": [log.id]}, format="json").json()
    assert api().post(f"/api/v1/replay-jobs/{job['id']}/start").json()["state"] == "running"
    result = errata("backup", tmp_path / "backup")
    assert result.returncode == 0, result.stderr
    assert "secrets.json" in result.stdout
    return tmp_path / "backup"


def test_a_data_directory_too_deep_for_a_socket_has_no_server_before_its_first_start(tmp_path):
    assert not is_listening(DataDir(tmp_path / ("deep" * 30)).sockets / "redis.sock")


def test_a_round_trip_through_a_new_data_directory_keeps_the_data_and_pauses_replay(
    errata, services, backup, log, new_database, tmp_path
):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o700
    assert not any(settings.ENCRYPTION_KEYS[0].encode() in file.read_bytes() for file in backup.iterdir())
    home = ["--data-dir", tmp_path / "новый дом"]
    assert "needs the encryption key" in refusal(errata("restore", backup, *home, **PRIVATE))
    assert not home[1].exists()

    url = new_database()
    for result in (
        errata("restore", backup, "--secrets", services.data.secrets_file, *home, **PRIVATE),
        errata("backup", tmp_path / "second", *home, **PRIVATE),
        errata("restore", tmp_path / "second", DATABASE_URL=url),
    ):
        assert result.returncode == 0, result.stderr

    source = services.data.private_database_url("test_errata")
    for table in ("fact_error_logs", "log_rollup", "replay_operation", "replay_item"):
        assert (
            set(map(str, rows(url, f"TABLE {table}")))
            == set(map(str, rows(source, f"TABLE {table}")))
            != set()
        )
    [(sealed,)] = rows(url, "SELECT original FROM fact_error_logs")
    assert original_of(log).body in unseal(sealed)
    assert rows(url, "SELECT state, pause FROM replay_job") == [("paused", "everything")]
    assert "Restored from a backup" in rows(url, "SELECT automatic_paused FROM replay_target")[0][0]
    assert Job.objects.get().state == JobState.RUNNING


def test_nothing_is_overwritten_and_a_refused_restore_changes_nothing(errata, backup, new_database, tmp_path):
    url, other_key = new_database(), base64.b64encode(b"k" * 32).decode()
    damaged = shutil.copytree(backup, tmp_path / "damaged")
    (damaged / "database.dump").write_bytes((backup / "database.dump").read_bytes()[:-100])

    assert "never replaces" in refusal(errata("backup", backup))
    assert "never overwrites" in refusal(errata("restore", backup))
    assert "fingerprint" in refusal(
        errata("restore", backup, DATABASE_URL=url, ERRATA_ENCRYPTION_KEYS=other_key)
    )
    assert "damaged" in refusal(errata("restore", damaged, DATABASE_URL=url))
    rows(url, "CREATE TYPE replay_target AS (in_the_way int)")
    assert "already exists" in refusal(errata("restore", backup, DATABASE_URL=url))

    assert rows(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


def test_a_restore_that_dies_before_pausing_leaves_no_job_to_send_and_can_be_finished(
    errata, backup, new_database
):
    url = new_database()
    rows(url, BREAK_THE_LAST_STEP)

    assert "power cut" in errata("restore", backup, DATABASE_URL=url).stderr

    assert rows(url, "SELECT count(*), to_regclass('replay_job') FROM fact_error_logs") == [(1, None)]
    assert "restore was interrupted" in errata("doctor", "--only", "workers", DATABASE_URL=url).stdout
    rows(url, "DROP EVENT TRIGGER crash")
    assert errata("restore", backup, DATABASE_URL=url).returncode == 0
    assert rows(url, "SELECT state FROM replay_job") == [("paused",)]
