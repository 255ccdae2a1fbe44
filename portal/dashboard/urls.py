"""The page itself is the admin site's index."""

from django.urls import path

from portal.dashboard.api import DashboardViewSet

api = [path("dashboard", DashboardViewSet.as_view({"get": "retrieve"}))]
