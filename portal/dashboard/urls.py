"""The page itself is the admin site's index."""

from django.urls import path

from portal.dashboard.api import DashboardViewSet
from portal.dashboard.first_log import first_log_command

api = [path("dashboard", DashboardViewSet.as_view({"get": "retrieve"}))]
pages = [path("first-log/", first_log_command, name="first-log")]
