from django.apps import AppConfig
from django.db.backends.signals import connection_created


class VaultConfig(AppConfig):
    name = "errors.base.vault"
    label = "vault"

    def ready(self) -> None:
        from errors.base.vault.fingerprints import declare_key

        connection_created.connect(declare_key)
