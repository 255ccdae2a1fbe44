from django.apps import AppConfig


class ReplayConfig(AppConfig):
    name = "replay"

    def ready(self) -> None:
        # Registers the tasks that `worker_leases` names, in web processes too.
        from replay import tasks  # noqa: F401
