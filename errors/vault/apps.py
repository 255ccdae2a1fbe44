from django.apps import AppConfig
from django.db.backends.signals import connection_created


class VaultConfig(AppConfig):
    name = "errors.vault"

    def ready(self) -> None:
        from errors.vault.fingerprints import declare_key

        connection_created.connect(declare_key)
