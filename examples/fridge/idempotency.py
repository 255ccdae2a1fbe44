"""Applies a request once, however many times the phone and the portal send it."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from typing import Any

import asyncpg
from fastapi import HTTPException, Request

MAX_KEY_CHARS = 255


async def once(request: Request, user: str, effect: Callable[[asyncpg.Connection], Awaitable[Any]]) -> Any:
    """Runs `effect` in the transaction that stores the request's key, or returns its earlier result.

    Key and effect commit together or not at all. A failure therefore leaves no key behind, and the
    same key works after the fix.
    """
    key = request.headers.get("Idempotency-Key", "")
    if not 0 < len(key) <= MAX_KEY_CHARS:
        raise HTTPException(400, f"Send an Idempotency-Key header of 1 to {MAX_KEY_CHARS} characters.")
    operation = f"{request.method} {request.url.path}?{request.url.query}\n"
    fingerprint = hashlib.sha256(operation.encode() + await request.body()).digest()

    async with request.app.state.pool.acquire() as db, db.transaction():
        # A concurrent twin waits on this row until the first commits or rolls back.
        is_first = await db.fetchval(
            "INSERT INTO idempotency_keys (user_id, key, fingerprint) VALUES ($1, $2, $3)"
            " ON CONFLICT DO NOTHING RETURNING true",
            user, key, fingerprint,
        )  # fmt: skip
        if is_first:
            result = await effect(db)
            await db.execute(
                "UPDATE idempotency_keys SET response = $3 WHERE user_id = $1 AND key = $2",
                user, key, json.dumps(result),
            )  # fmt: skip
            return result
        earlier = await db.fetchrow(
            "SELECT fingerprint, response FROM idempotency_keys WHERE user_id = $1 AND key = $2", user, key
        )
    if earlier["fingerprint"] != fingerprint:
        raise HTTPException(422, "This Idempotency-Key was used for a different request.")
    return json.loads(earlier["response"])
