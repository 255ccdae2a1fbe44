from django.apps import AppConfig


class SourcesConfig(AppConfig):
    name = "errors.ingest.sources"
    label = "sources"
