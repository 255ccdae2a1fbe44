from typing import Any

from django.contrib import admin, messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action

from errors.base.core.text import clean
from errors.base.web.menu import Section
from errors.base.web.modeladmin import ApplicationAdmin
from errors.base.web.pages import PageRequest, render_secret
from errors.base.web.templatetags.errata import number
from errors.logs.models import LogGroup
from replay.admin.target_forms import FORMS, Fieldset, TargetForm
from replay.models import Kind, Target
from replay.models.secrets import Secrets
from replay.pausing import resume_automatic
from replay.reasons import explain_health
from replay.targets import changes
from replay.targets.coverage import gaps
from replay.targets.health import check_target

MAX_SUGGESTIONS = 100


@admin.register(Target)
class TargetAdmin(ApplicationAdmin):
    url_prefix, lookup_argument = "replay/targets/", "int:target_id"
    title, icon, section, menu_order = _("Targets"), "dns", Section.REPLAY, 40
    intro = _("A target says where one service's requests go when they are replayed.")
    add_label = _("New target")
    empty_heading, empty_text = (
        _("No targets yet"),
        _("Nothing can be replayed until its service has a target."),
    )
    delete_question = _("Its secrets will be lost. Delete the target?")
    change_list_template, change_form_template = "replay/targets.html", "replay/target.html"
    list_per_page = 1000
    list_display, list_display_links = ["service", "pace", "health"], None
    list_classes = {"pace": "er-wide-only"}
    actions_row = ["check_connection"]
    actions_detail = ["resume", "check_connection", "retire_secret", "rotate_secret", "delete"]

    def changelist_view(self, request: PageRequest, extra_context: dict[str, Any] | None = None) -> Any:
        served = set(self.get_queryset(request).values_list("service_name", flat=True))
        unserved = [name for name in _services(request) if name not in served]
        return super().changelist_view(
            request, {"unserved": unserved, "gaps": gaps(request.actor.application)}
        )

    def get_changelist_instance(self, request: PageRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        changelist.result_list.sort(
            key=lambda each: (each.service_name.casefold(), each.kind, each.environments)
        )
        return changelist

    @admin.display(description=_("Service"))
    def service(self, target: Target) -> str:
        return render_to_string("replay/target_cell.html", {"target": target})

    @admin.display(description=_("Pace"))
    def pace(self, target: Target) -> str:
        at_once = _("%(n)s at once") % {"n": target.concurrency}
        if not target.rate_per_second:
            return at_once
        return ", ".join([_("%(rate)s a second") % {"rate": number(target.rate_per_second)}, at_once])

    @admin.display(description=_("Last check"))
    def health(self, target: Target) -> str:
        return render_to_string("replay/health.html", {"target": target})

    def get_form(self, request: PageRequest, obj: Any = None, **options: Any) -> Any:
        return super().get_form(request, obj, form=_form_class(request, obj), **options)

    def get_fieldsets(self, request: PageRequest, obj: Target | None = None) -> list[Fieldset]:
        return _form_class(request, obj).fieldsets(is_new=obj is None)

    def get_changeform_initial_data(self, request: PageRequest) -> dict[str, Any]:
        service_name, environment = (
            clean(request.GET.get(name, "")) for name in ("service_name", "environment")
        )
        return {"service_name": service_name, "environments": [environment] if environment else []}

    def render_change_form(self, request: PageRequest, context: dict[str, Any], **options: Any) -> Any:
        response = super().render_change_form(request, context, **options)
        if not context["object_id"]:
            response.context_data["services"] = _services(request)
            return response
        # As it is saved: the form's instance has what was typed.
        target = self.get_object(request, context["object_id"])
        response.context_data |= {
            "title": target.label,
            "target": target,
            "auth_kinds": Secrets.unsealed(target.secrets).auth_kinds,
            "is_rotating": _is_rotating(target),
            "gaps": [
                gap for gap in gaps(request.actor.application) if gap.service_name == target.service_name
            ],
        }
        return response

    def save_model(self, request: PageRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            changes.change_target(request.actor, obj.pk, form.values())
        else:
            created, obj.signing_secret = changes.create_target(request.actor, form.values())
            obj.pk = created.pk

    def response_add(self, request: PageRequest, obj: Any, post_url_continue: None = None) -> HttpResponse:
        if obj.signing_secret:
            return self._show_secret(request, obj.signing_secret)
        return super().response_change(request, obj)

    def response_change(self, request: PageRequest, obj: Any) -> HttpResponse:
        messages.success(request, _("The target is saved."))
        return redirect(self.row_url(obj))

    def delete_model(self, request: PageRequest, obj: Any) -> None:
        changes.delete_target(request.actor, obj.pk)

    def offers(self, request: PageRequest, action_name: str, row: Target) -> bool:
        match action_name:
            case "resume":
                return bool(row.automatic_paused)
            case "retire_secret":
                return _is_rotating(row)
            case "rotate_secret":
                return row.kind == Kind.HTTP
        return True

    @action(description=_("Check connection"), url_path="check")
    def check_connection(self, request: PageRequest, target: Target) -> HttpResponse | None:
        target = check_target(request.actor, target.pk)
        messages.add_message(
            request,
            messages.SUCCESS if target.healthy else messages.ERROR,
            explain_health(target.health_detail),
        )
        return redirect(self.row_url(target)) if "from_target" in request.POST else None

    @action(description=_("New signing secret"), url_path="rotate-secret")
    def rotate_secret(self, request: PageRequest, target: Target) -> HttpResponse:
        return self._show_secret(request, changes.rotate_secret(request.actor, target.pk))

    @action(description=_("Retire the old secret"), url_path="retire-secret")
    def retire_secret(self, request: PageRequest, target: Target) -> HttpResponse:
        return redirect(self.row_url(changes.retire_secret(request.actor, target.pk)))

    @action(description=_("Resume automatic replay"), url_path="resume-automatic")
    def resume(self, request: PageRequest, target: Target) -> HttpResponse:
        return redirect(self.row_url(resume_automatic(request.actor, target.pk)))

    def _show_secret(self, request: PageRequest, secret: str) -> HttpResponse:
        parent = (str(self.title), reverse(self.url_name("changelist")))
        return render_secret(request, title=_("Signing secret"), secret=secret, parent=parent)


def _form_class(request: PageRequest, target: Target | None) -> type[TargetForm]:
    kind = target.kind if target else request.GET.get("kind", "")
    return FORMS.get(kind, FORMS[Kind.HTTP])


def _is_rotating(target: Target) -> bool:
    return len(Secrets.unsealed(target.secrets).signing) > 1


def _services(request: PageRequest) -> list[str]:
    """Those that have sent logs."""
    groups = LogGroup.objects.filter(application=request.actor.application).exclude(service_name="")
    names = groups.order_by("service_name").values_list("service_name", flat=True)
    return list(names.distinct()[:MAX_SUGGESTIONS])
