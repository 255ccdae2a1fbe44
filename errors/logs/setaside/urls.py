from django.urls import path

from errors.logs.setaside import api as endpoints
from errors.logs.setaside import pages as views

api = [
    path("set-aside-logs", endpoints.SetAsideLogs.as_view()),
    path("set-aside-logs/retry", endpoints.Retry.as_view()),
    path("set-aside-logs/discard", endpoints.Discard.as_view()),
]

pages = [
    path("quarantine/set-aside/", views.log_list, name="set-aside"),
    path("quarantine/set-aside/retry/", views.retry, name="set-aside-retry"),
    path("quarantine/set-aside/discard/", views.discard, name="set-aside-discard"),
]
