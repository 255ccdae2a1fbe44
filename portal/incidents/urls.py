from django.urls import path

from portal.incidents import pages as views
from portal.incidents.api import IncidentViewSet

api = [path("incident-report", IncidentViewSet.as_view({"get": "retrieve"}))]

pages = [
    path("incident/", views.report_page, name="incident"),
    path("incident/alert/<int:alert_id>/", views.report_of_alert, name="incident-of-alert"),
    path("incident/markdown/", views.report_file, name="incident-markdown"),
]
