"""The demo's replay target: the two services with their bugs fixed, on a loopback port."""

import asyncio
import socket

from aiohttp import web
from django.db import connection

from errors.base.access.actors import system_actor
from errors.base.access.models import Application
from portal.demo.failures import FIELD, FRIDGE
from replay.jobs.control import start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Job, Target
from replay.targets.changes import change_target, create_target

SERVICES = {Application.DEFAULT: FRIDGE, "field": FIELD}
# Slow enough to watch a job move.
ANSWER_SECONDS = 0.08
PAST_INCIDENTS = ("ERR-721", "ERR-904")


async def answer(request: web.Request) -> web.Response:
    """Takes everything but a write-off of stock, which is still missing."""
    body = await request.read()
    await asyncio.sleep(ANSWER_SECONDS)
    if request.path.endswith("/stock/write-off"):
        return web.json_response({"error_code": "ERR-801"}, status=422)
    return web.json_response({"saved": True, "bytes": len(body)})


def serve_demo_service() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    _point_targets_at(f"http://127.0.0.1:{listener.getsockname()[1]}")
    _replay_past_incidents()
    connection.close()
    service = web.Application()
    service.router.add_route("*", "/{path:.*}", answer)
    web.run_app(service, sock=listener, print=None)


def _point_targets_at(url: str) -> None:
    """The port is new at each start."""
    for application in Application.objects.filter(slug__in=SERVICES):
        actor, name = system_actor(application, "demo"), SERVICES[application.slug]
        target = Target.objects.filter(application=application, service_name=name, kind="http").first()
        if target:
            change_target(actor, target.pk, {"base_url": url})
        else:
            create_target(actor, {"service_name": name, "base_url": url, "idempotent": True})


def _replay_past_incidents() -> None:
    """So that jobs, attempts and recovered logs have something to show."""
    if not Job.objects.exists():
        actor = system_actor(Application.objects.get(slug=Application.DEFAULT), "demo")
        selection = Selection(filter={"error_code": ",".join(PAST_INCIDENTS)})
        start_job(actor, preview_job(actor, selection, wait_seconds=float("inf")).pk)
