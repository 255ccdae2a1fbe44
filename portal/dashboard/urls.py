"""The page itself is the admin site's index."""

from django.urls import path

from portal.dashboard.api import DashboardViewSet
from portal.dashboard.first_log import first_log_command
from portal.dashboard.first_run import FirstRunViewSet, first_run

api = [
    path("dashboard", DashboardViewSet.as_view({"get": "retrieve"})),
    path("first-run", FirstRunViewSet.as_view({"get": "retrieve", "post": "create"})),
]
pages = [
    path("first-log/", first_log_command, name="first-log"),
    path("first-run/", first_run, name="first-run"),
]
