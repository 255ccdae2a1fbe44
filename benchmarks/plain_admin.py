"""The baseline of the log list: a stock ModelAdmin on the same table."""

from django.contrib import admin
from django.http import HttpRequest
from django.urls import path

from errors.logs.models import ErrorLog


class Site(admin.AdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        """The portal's people are not staff."""
        return request.user.is_superuser


site = Site()
site.register(
    ErrorLog,
    list_display=["timestamp", "error_code", "message", "service_name", "route", "user_id"],
    list_filter=["error_code", "service_name", "route", "environment"],
    search_fields=["message", "correlation_id", "user_id"],
    ordering=["-timestamp"],
    list_per_page=50,
)

urlpatterns = [path("admin/", site.urls)]
