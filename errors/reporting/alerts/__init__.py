"""Raises alerts, and sends them to Telegram, Slack, webhooks and email."""
