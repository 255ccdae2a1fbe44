# ruff: noqa: N999  The file gives the command its name.
import json
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import transaction
from tqdm import tqdm

from errors.base.access.actors import COMMAND_LINE, system_actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict
from errors.base.core.sql import lock_until_commit
from errors.base.vault.fingerprints import require_everyone_on_our_key, verify_keys
from errors.base.vault.keyring import current_fingerprint, keys_are_fixed
from errors.base.vault.resealing import count_stale
from errors.base.vault.rotation import finish_rotation, older_keys
from portal.datadir import new_encryption_key

STEPS = """ERRATA_ENCRYPTION_KEYS has no key to replace. To rotate:
1. Make a key with `openssl rand -base64 32`. Set the variable to OLD,NEW and restart every process.
2. Set it to NEW,OLD and restart every process.
3. Run this command with NEW,OLD."""


class Command(BaseCommand):
    help = "Replaces the encryption key while Errata runs. After an interruption, run it again."

    def handle(self, **_: Any) -> None:
        require_everyone_on_our_key()
        verify_keys()
        self.start_unless_unfinished()
        with tqdm(total=count_stale(), unit=" values", desc="Sealing again", disable=None) as bar:
            retired = finish_rotation(bar.update)
        current = current_fingerprint().hex()
        for application in Application.objects.all():
            actor = system_actor(application, COMMAND_LINE)
            audit(actor, "encryption.rotate", current, after={"retired": retired})
        place = "ERRATA_ENCRYPTION_KEYS" if keys_are_fixed() else settings.DATA.secrets_file
        self.stdout.write(
            f"Everything is sealed with key {current}. Back up {place} now.\n"
            "Only earlier backups need the keys after the first. Remove them when those backups are gone."
        )

    @transaction.atomic
    def start_unless_unfinished(self) -> None:
        # Two commands at once would each write the file without the other's key.
        lock_until_commit("rotate key")
        if older_keys().exists() or count_stale():
            return
        if keys_are_fixed():
            raise Conflict(STEPS)
        secrets = json.loads(settings.DATA.secrets_file.read_text())
        keys = f"{new_encryption_key()} {secrets['encryption_keys']}"
        settings.DATA.write_secrets(secrets | {"encryption_keys": keys})
