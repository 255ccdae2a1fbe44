"""Reads a consumed record without tripping over the Kafka client."""

from typing import cast

from confluent_kafka import Message

from replay.kafka.headers import Header


def read_headers(message: Message) -> tuple[Header, ...] | None:
    """None if a header's name is not UTF-8.

    Call it once per message: after a failure the client returns a corrupt list, which can crash the process.
    """
    try:
        return tuple(cast("list[Header] | None", message.headers()) or ())
    except (SystemError, UnicodeDecodeError):
        return None
