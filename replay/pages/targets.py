from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.access.roles import Permission
from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.base.web.forms import posted, problems_on
from errors.base.web.pages import PageRequest, Parent, page, render_page, render_secret
from errors.logs.models import LogGroup
from replay.deadletters.connections import visible_settings
from replay.kafka.config import KafkaConnection
from replay.models import Kind, Target
from replay.models.secrets import Secrets
from replay.pages.target_forms import HttpTargetForm, KafkaTargetForm, TargetForm
from replay.pausing import resume_automatic
from replay.reasons import explain
from replay.targets import changes
from replay.targets.coverage import gaps
from replay.targets.health import check_target

MAX_SUGGESTIONS = 100


def _parent() -> Parent:
    return _("Targets"), reverse("targets")


def _services(request: PageRequest) -> list[str]:
    groups = LogGroup.objects.filter(application=request.actor.application).exclude(service_name="")
    return list(
        groups.order_by("service_name").values_list("service_name", flat=True).distinct()[:MAX_SUGGESTIONS]
    )


def _form(request: PageRequest, target: Target) -> TargetForm:
    if not target.is_kafka:
        return HttpTargetForm(posted(request), target)
    saved = (
        visible_settings(KafkaConnection(**Secrets.unsealed(target.secrets).connection)) if target.pk else {}
    )
    return KafkaTargetForm(posted(request), target, saved)


def _show_secret(request: PageRequest, secret: str) -> HttpResponse:
    return render_secret(request, title=_("Signing secret"), secret=secret, parent=_parent())


@page(Permission.MANAGE)
def target_list(request: PageRequest) -> HttpResponse:
    application = request.actor.application
    rows = list(
        Target.objects.filter(application=application).order_by("service_name", "kind", "environments")
    )
    served = {target.service_name for target in rows}
    unserved = [name for name in _services(request) if name not in served]
    return render_page(
        request,
        "replay/targets.html",
        title=_("Targets"),
        rows=rows,
        unserved=unserved,
        gaps=gaps(application),
    )


@page(Permission.MANAGE)
def target_add(request: PageRequest) -> HttpResponse:
    kind = Kind.KAFKA if request.GET.get("kind") == Kind.KAFKA else Kind.HTTP
    target = Target(kind=kind, service_name=clean(request.GET.get("service_name", "")))
    if environment := clean(request.GET.get("environment", "")):
        target.environments = [environment]
    form = _form(request, target)
    if form.is_valid():
        with problems_on(form):
            _created, secret = changes.create_target(request.actor, form.values())
            return _show_secret(request, secret) if secret else redirect("targets")
    return render_page(
        request,
        "replay/target.html",
        title=_("New target"),
        parent=_parent(),
        form=form,
        target=target,
        services=_services(request),
    )


@page(Permission.MANAGE)
def target_page(request: PageRequest, target_id: int) -> HttpResponse:
    target = request.actor.get(Target.objects.all(), pk=target_id)
    form = _form(request, target)
    if form.is_valid():
        with problems_on(form):
            changes.change_target(request.actor, target_id, form.values())
            messages.success(request, _("The target is saved."))
            return redirect("target", target_id)
    secrets = Secrets.unsealed(target.secrets)
    return render_page(
        request,
        "replay/target.html",
        title=target.label,
        parent=_parent(),
        form=form,
        target=target,
        gaps=[gap for gap in gaps(request.actor.application) if gap.service_name == target.service_name],
        ask_failure=explain(target.ask_failure),
        auth_kinds=secrets.auth_kinds,
        is_rotating=len(secrets.signing) > 1,
    )


@page(Permission.MANAGE)
@require_POST
def target_action(request: PageRequest, target_id: int) -> HttpResponse:
    actor = request.actor
    actor.get(Target.objects.all(), pk=target_id)
    match request.POST.get("action"):
        case "check":
            target = check_target(actor, target_id)
            messages.add_message(
                request, messages.SUCCESS if target.healthy else messages.ERROR, target.health_detail
            )
        case "rotate":
            return _show_secret(request, changes.rotate_secret(actor, target_id))
        case "retire":
            changes.retire_secret(actor, target_id)
        case "resume":
            resume_automatic(actor, target_id)
        case "delete":
            changes.delete_target(actor, target_id)
            return redirect("targets")
        case _:
            raise Invalid(_("Choose an action."))
    return redirect("targets") if "from_list" in request.POST else redirect("target", target_id)
