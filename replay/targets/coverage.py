"""The environments whose logs have nowhere to be replayed."""

from collections import defaultdict
from dataclasses import dataclass

from errors.base.access.models import Application
from errors.logs.models import LogSeries
from replay.models import Kind, Target


@dataclass(frozen=True, slots=True)
class Gap:
    service_name: str
    # Sorted. "" stands for logs that name none.
    environments: list[str]
    # Its targets take none of its logs.
    is_total: bool


def gaps(application: Application) -> list[Gap]:
    """Only of services that have an HTTP target."""
    targets = defaultdict(list)
    for target in Target.objects.filter(application=application, kind=Kind.HTTP):
        targets[target.service_name].append(target)
    seen = defaultdict(set)
    series = LogSeries.objects.filter(application=application, service_name__in=targets)
    for service_name, environment in series.values_list("service_name", "environment").distinct():
        seen[service_name].add(environment)
    found = []
    for service_name, environments in sorted(seen.items()):
        left = [
            each for each in environments if not any(target.takes(each) for target in targets[service_name])
        ]
        if left:
            found.append(Gap(service_name, sorted(left), len(left) == len(environments)))
    return found
