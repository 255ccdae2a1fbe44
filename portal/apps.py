from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class PortalConfig(AppConfig):
    name = "portal"
    default = True

    def ready(self) -> None:
        import portal.celery  # noqa: F401  Binds the shared tasks to our broker.


class PortalAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "portal.site.PortalSite"
