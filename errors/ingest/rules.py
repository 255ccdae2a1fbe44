"""What ingest needs to know about an application, loaded once so that reading a record needs no query."""

import hashlib
import time

from errors.base.access.models import Application
from errors.base.vault.keyring import unseal
from errors.logs.routes import RouteList
from errors.registry.live import live_codes

DIGEST_BYTES = 16


class Rules:
    def __init__(self, application: Application) -> None:
        self.application = application
        self.application_id: int = application.pk
        self.loaded_at = time.monotonic_ns()
        self.masker = application.masker()
        self.never_replay = RouteList(application.never_replay_routes, prefix=application.path_prefix)
        self.codes = live_codes(application.pk)
        self._hash = hashlib.blake2b(key=unseal(application.hash_key), digest_size=DIGEST_BYTES)

    def digest(self, *texts: str, data: bytes = b"") -> bytes:
        """Keyed, so that it gives away nothing about unmasked input. Start with a word for its purpose."""
        state = self._hash.copy()
        text = "\x00\x1f".join(texts).encode(errors="surrogatepass")
        state.update(len(text).to_bytes(8) + text)
        state.update(data)
        return state.digest()
