from django.apps import AppConfig, apps
from django.contrib.admin import apps as admin_apps
from django.db.backends.signals import connection_created
from django.db.models.signals import pre_migrate

from errors.base.core.timestamps import read_times_quickly


class PortalConfig(AppConfig):
    name = "portal"
    default = True

    def ready(self) -> None:
        import errors.base.core.lookups  # noqa: F401
        import portal.celery  # Binds the shared tasks to our broker.
        import portal.wiring  # noqa: F401
        from portal.production.fitness import refuse_unfit_database

        connection_created.connect(read_times_quickly)
        # The signal is sent once for each app with models, so any one of them will do.
        pre_migrate.connect(refuse_unfit_database, sender=apps.get_app_config("auth"))


class PortalAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "portal.site.PortalSite"
