# ruff: noqa: N999  The file gives the command its name.
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from errors.logs.models import ErrorLog
from errors.logs.partitions import day_bounds, partition_days
from errors.reporting.opensearch.forwarding import OPENSEARCH


class Command(BaseCommand):
    help = "Queues every stored log for OpenSearch. A log that is already there is not doubled."

    def handle(self, **_: Any) -> None:
        if not OPENSEARCH.is_on:
            raise CommandError("Set ERRATA_OPENSEARCH_URL first, here and for every role.")
        queued = 0
        for day in tqdm(sorted(partition_days()), unit=" days", disable=None, leave=False):
            start, end = day_bounds(day)
            queued += OPENSEARCH.feed.offer(
                ErrorLog.objects.filter(received_at__gte=start, received_at__lt=end)
            )
        self.stdout.write(f"Logs queued: {queued}. The workers send them.")
