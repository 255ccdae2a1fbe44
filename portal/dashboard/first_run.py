"""What a new application starts with: the sample registry and its metrics, or nothing of them."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.actors import Actor
from errors.base.access.roles import ADMINS_ONLY
from errors.base.web.api import ApplicationViewSet, validated
from errors.base.web.pages import PageRequest, page
from errors.registry.starters import is_unstarted, start_registry
from errors.reporting.alerts.models import Threshold
from errors.reporting.metrics.editing import delete_sample_metrics


@transaction.atomic
def start(actor: Actor, *, with_sample: bool) -> None:
    actor.require(ADMINS_ONLY.change)
    start_registry(actor, with_sample=with_sample)
    if not with_sample:
        watched = Threshold.objects.filter(metric__application=actor.application)
        delete_sample_metrics(actor, spared=list(watched.values_list("metric__slug", flat=True)))


class FirstRunSerializer(serializers.Serializer):
    open = serializers.BooleanField(read_only=True, help_text="Nobody has chosen, or edited the registry.")
    start = serializers.ChoiceField(
        ["sample", "blank", "import"], write_only=True, help_text="`import` starts blank, ready for a file."
    )


class FirstRunViewSet(ApplicationViewSet):
    access = ADMINS_ONLY

    @extend_schema(summary="Whether the first run's choice is open", responses=FirstRunSerializer)
    def retrieve(self, request: Request) -> Response:
        return Response({"open": is_unstarted(self.actor.application)})

    @extend_schema(
        summary="Choose what to start with", request=FirstRunSerializer, responses=FirstRunSerializer
    )
    def create(self, request: Request) -> Response:
        """Once the choice is closed, the answer is 409."""
        start(self.actor, with_sample=self.body(FirstRunSerializer)["start"] == "sample")
        return self.retrieve(request)


@page(ADMINS_ONLY.change)
@require_POST
def first_run(request: PageRequest) -> HttpResponse:
    choice = validated(FirstRunSerializer, {"start": request.POST.get("start")})["start"]
    start(request.actor, with_sample=choice == "sample")
    if choice == "sample":
        return redirect("admin:index")
    messages.success(request, _("The registry is empty, and the sample's metrics are gone."))
    return redirect("code-import" if choice == "import" else "admin:index")
