from django.apps import AppConfig, apps
from django.contrib.admin import apps as admin_apps
from django.db.models.signals import pre_migrate


class PortalConfig(AppConfig):
    name = "portal"
    default = True

    def ready(self) -> None:
        import portal.celery  # noqa: F401  Binds the shared tasks to our broker.
        from portal.production.fitness import refuse_unfit_database

        # The signal is sent once for each app with models, so any one of them will do.
        pre_migrate.connect(refuse_unfit_database, sender=apps.get_app_config("auth"))


class PortalAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "portal.site.PortalSite"
