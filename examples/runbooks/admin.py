from django.contrib import admin

from errors.base.web.modeladmin import ApplicationAdmin

from .models import Runbook


@admin.register(Runbook)
class RunbookAdmin(ApplicationAdmin):
    icon = "menu_book"
    list_display = ["title", "urgent"]
    list_filter = ["urgent"]
    search_fields = ["title"]
