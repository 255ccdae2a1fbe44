import asyncio
import math

from errors.base.core.webhooks import generate_secret
from replay.transport.http import HttpSender
from replay.transport.preparing import SavedRequest
from replay.transport.target import HttpTarget

SECRET = generate_secret()


def target_at(url, **settings):
    return HttpTarget(**{"base_url": url, "signing_secrets": (SECRET,), **settings})


def saved(**changes):
    usual = {"method": "POST", "endpoint": "/orders", "body": b'{"price": 1.10}'}
    return SavedRequest(**{**usual, "replay_id": "r1", "idempotency_key": "k1", **changes})


def send_all(target, requests, *, start_by=math.inf, rolls_back=()):
    async def run():
        async with HttpSender(target, rolls_back=rolls_back) as sender:
            return [await sender.send(request, start_by=start_by) for request in requests]

    return asyncio.run(run())


def send(target, request=None, **options):
    return send_all(target, [request or saved()], **options)[0]
