from django.apps import AppConfig


class GroupsConfig(AppConfig):
    name = "errors.console.groups"
    label = "triage"
