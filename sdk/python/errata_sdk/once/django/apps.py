from django.apps import AppConfig


class OnceConfig(AppConfig):
    name = "errata_sdk.once.django"
    label = "errata_once"
