"""The data directory: generated secrets, and where the private servers keep their files."""

import base64
import json
import os
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from portal import env
from portal.env import StartupError


@dataclass(frozen=True)
class DataDir:
    path: Path

    @classmethod
    def configured(cls, default_name: str = "errata") -> "DataDir":
        home = Path(env.text("XDG_DATA_HOME", "~/.local/share"))
        return cls(Path(env.text("ERRATA_DATA_DIR", str(home / default_name))).expanduser().resolve())

    @cached_property
    def secrets_file(self) -> Path:
        return self.path / "secrets.json"

    @property
    def postgres(self) -> Path:
        return self.path / "postgres"

    @property
    def demo_marker(self) -> Path:
        return self.path / "demo"

    @property
    def run_link(self) -> Path:
        """Points at the folder of sockets, which lives elsewhere because socket paths must be short."""
        return self.path / "run"

    @property
    def sockets(self) -> Path:
        return self.run_link.resolve()

    def secret(self, name: str) -> str:
        """The generated value, or "" when `errata up` has not run here."""
        try:
            return str(json.loads(self.secrets_file.read_text())[name])
        except FileNotFoundError:
            return ""
        except (OSError, ValueError, LookupError) as error:
            raise StartupError(f"Cannot read {name} from {self.secrets_file}: {error}") from error

    def generate_secrets(self) -> None:
        if self.secrets_file.exists():
            return
        if self.postgres.exists():
            raise StartupError(f"{self.secrets_file} is missing but the database exists. Restore that file.")
        self.write_secrets(
            {
                "secret_key": secrets.token_urlsafe(48),
                "encryption_keys": new_encryption_key(),
                "database_password": secrets.token_hex(24),
            }
        )

    def write_secrets(self, values: dict[str, str]) -> None:
        """Replaces the file in one step, durably: data sealed with a lost key is lost too."""
        draft = self.secrets_file.with_suffix(".new")
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            json.dump(values, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.secrets_file)
        folder = os.open(self.path, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)

    def private_database_url(self, name: str = "errata") -> str:
        host = quote(str(self.sockets), safe="")
        return f"postgresql://errata:{self.secret('database_password')}@{host}/{name}"

    def database_url(self) -> str:
        return env.url("DATABASE_URL", "postgresql", "postgres") or self.private_database_url()

    def redis_url(self) -> str:
        return env.url("REDIS_URL", "redis", "rediss", "unix") or f"unix://{self.sockets}/redis.sock"


def new_encryption_key() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()
