"""Logs an error with no exception under the Python SDK 1.x, whose DSN is in SENTRY_DSN."""

import logging

import sentry_sdk

sentry_sdk.init(
    release="4f2a9c1e7b3d5a60",
    server_name="orders-7d9f8b6c5-x2x4z",
    attach_stacktrace=True,
    auto_enabling_integrations=False,
)


def charge(order):
    api_token = "Rk7mP2vX9qLw4Tz8"
    logging.warning("calling the bank with %s", {"api_token": api_token})
    logging.error("order %s was refused", order)


charge(7)
sentry_sdk.flush(30)
