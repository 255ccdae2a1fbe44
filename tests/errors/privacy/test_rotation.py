import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connections
from django.utils import timezone

from errors.base.access.models import Application
from errors.base.core.problems import Conflict
from errors.base.vault import fingerprints, resealing, rotation
from errors.base.vault.fingerprints import ReplacedKeyError, verify_keys
from errors.base.vault.keyring import current_fingerprint
from errors.base.vault.models import KeyFingerprint
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog
from errors.logs.originals import original_of
from errors.privacy.erasing import erase_user
from portal.datadir import new_encryption_key
from tests.support.logs import add_log, record

SECRET = {"password": "hunter2"}


@pytest.fixture
def secrets(db, settings, monkeypatch):
    """The test run's secrets.json, which is put back afterwards."""
    monkeypatch.setattr(rotation, "SETTLE_SECONDS", 0)
    saved = json.loads(settings.DATA.secrets_file.read_text())
    yield saved
    settings.DATA.write_secrets(saved)


def keep_only(settings, secrets, key):
    settings.DATA.write_secrets(secrets | {"encryption_keys": key})


def bodies():
    return [json.loads(original_of(log).body) for log in ErrorLog.objects.all()]


def test_after_an_interrupted_rotation_the_new_key_alone_opens_everything(
    application, secrets, settings, monkeypatch
):
    for _ in range(5):
        add_log(application, raw_payload=SECRET)
    ingest(application, [b"broken"])
    monkeypatch.setattr(resealing, "BATCH", 2)
    with monkeypatch.context() as patch:
        patch.setattr(rotation, "reseal", lambda: (next(resealing.reseal()) / 0 for _ in "x"))
        with pytest.raises(ZeroDivisionError):
            call_command("rotate-key")
    assert resealing.count_stale() == 6
    assert not KeyFingerprint.objects.exclude(retired_at=None).exists()

    call_command("rotate-key")

    new, old = settings.DATA.secret("encryption_keys").split()
    keep_only(settings, secrets, new)
    verify_keys()
    assert old == secrets["encryption_keys"]
    assert resealing.count_stale() == 0
    assert bodies() == [SECRET] * 5
    add_log(Application.objects.get(pk=application.pk))


def test_a_running_process_follows_the_rotation(application, http, secrets):
    service = http("ingest")
    service.post("/api/v1/error-logs", content=record(raw_payload=SECRET)).raise_for_status()

    call_command("rotate-key")
    service.post("/api/v1/error-logs", content=record(raw_payload=SECRET)).raise_for_status()

    assert {bytes(log.original[:8]) for log in ErrorLog.objects.all()} == {current_fingerprint()}
    assert bodies() == [SECRET] * 2


@pytest.fixture
def process_with(transactional_db, services, secrets, settings, monkeypatch):
    """process_with(keys) takes those keys from the environment and opens a connection, as a process would."""
    opened = []

    def start(*keys):
        monkeypatch.setenv("ERRATA_ENCRYPTION_KEYS", ",".join(keys))
        settings.ENCRYPTION_KEYS = keys
        opened.append(connections.create_connection("default"))
        opened[-1].ensure_connection()
        return opened[-1]

    # The shared web process follows secrets.json, which rightly stops a rotation through the environment.
    monkeypatch.setattr(fingerprints, "CONNECTION_NAME", "errata test key ")
    yield start
    for each in opened:
        each.close()


def test_with_keys_in_the_environment_no_process_is_left_on_the_old_one(application, secrets, process_with):
    old, new = secrets["encryption_keys"], new_encryption_key()
    add_log(application, raw_payload=SECRET)
    forgotten = process_with(old, new)
    with pytest.raises(Conflict, match="NEW,OLD"):
        call_command("rotate-key")

    process_with(new, old)
    with pytest.raises(Conflict, match="seal with another key"):
        call_command("rotate-key")
    with forgotten.cursor() as cursor:
        cursor.execute("RESET application_name")
    call_command("rotate-key")

    with pytest.raises(ReplacedKeyError):
        process_with(old, new)
    process_with(new)
    verify_keys()
    assert bodies() == [SECRET]


def test_an_erased_user_stays_erased_under_the_new_key(actor, secrets):
    erase_user(actor, "maria.k")

    call_command("rotate-key")

    log = add_log(actor.application, user_id="maria.k", timestamp=timezone.now() - timedelta(hours=1))
    assert (log.user_id, log.no_replay) == ("", "erased")
