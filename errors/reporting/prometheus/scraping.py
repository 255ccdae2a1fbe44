"""The answer to a scrape: this replica's requests, and one application's figures."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.metrics_core import Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from rest_framework.request import Request

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission
from errors.base.web.api import ApplicationViewSet
from errors.reporting.prometheus.families import COLLECTORS
from errors.reporting.prometheus.process_files import VARIABLE


@dataclass(frozen=True)
class Scrape(Collector):
    application: Application

    def collect(self) -> Iterator[Metric]:
        yield from (MultiProcessCollector(None) if VARIABLE in os.environ else REGISTRY).collect()
        for collector in COLLECTORS:
            yield from collector(self.application)


class ScrapeViewSet(ApplicationViewSet):
    access = Access(view=Permission.SCRAPE, change=Permission.SCRAPE)

    @extend_schema(
        summary="Prometheus series of the key's application",
        responses={(200, "text/plain"): OpenApiTypes.STR},
        operation_id="scrape_metrics",
        tags=["health"],
    )
    def retrieve(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(Scrape(self.actor.application)), CONTENT_TYPE_PLAIN_0_0_4)
