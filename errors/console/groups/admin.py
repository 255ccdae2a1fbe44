"""Ignore rules, below Groups."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from errors.base.web.menu import Section
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest
from errors.console.groups.ignoring import delete_ignore_rule, save_ignore_rule
from errors.console.groups.models import IgnoreRule


@admin.register(IgnoreRule)
class IgnoreRuleAdmin(ApplicationAdmin):
    url_prefix, lookup_argument = "groups/ignore-rules/", "int:rule_id"
    title, icon, section, in_menu = _("Ignore rules"), "visibility_off", Section.FAILURES, False
    intro = _("A log that matches a rule raises no alert. It is still stored, counted and replayable.")
    add_label, delete_question = _("New ignore rule"), _("Delete this rule? Its groups will be heard again.")
    empty_heading = _("No ignore rules")
    empty_text = _("Add one here, or press Ignore on a group's page.")
    fieldsets = [
        (
            None,
            {
                "fields": [*IgnoreRule.PATTERNS, "note"],
                "description": _(
                    "A log must match every filled field, in any letter case. An asterisk matches anything."
                ),
            },
        )
    ]
    list_display = ["conditions", "note"]
    list_display_links = None
    list_classes = {"conditions": "er-most", "note": "er-wide-only"}
    actions_row = ["delete"]

    @admin.display(description=_("Conditions"))
    def conditions(self, rule: IgnoreRule) -> str:
        parts = [
            (capfirst(field.verbose_name), getattr(rule, field.name))
            for field in IgnoreRule._meta.fields
            if field.name in IgnoreRule.PATTERNS and getattr(rule, field.name)
        ]
        shown = format_html_join(" · ", '<span class="er-subtle">{}</span> <code>{}</code>', parts)
        return format_html('<a class="er-wrap" href="{}">{}</a>', self.row_url(rule), shown)

    def save_model(self, request: PageRequest, obj: Any, form: forms.ModelForm, change: bool) -> None:
        save_ignore_rule(request.actor, obj)

    def delete_model(self, request: PageRequest, obj: Any) -> None:
        delete_ignore_rule(request.actor, obj.pk)
