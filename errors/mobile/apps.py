from django.apps import AppConfig


class MobileConfig(AppConfig):
    name = "errors.mobile"

    def ready(self) -> None:
        from errors.ingest.erased import CORRELATION_ERASERS
        from errors.mobile.erasure import erase_by_correlation

        CORRELATION_ERASERS.append(erase_by_correlation)
