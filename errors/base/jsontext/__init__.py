"""JSON as bytes: read without re-spelling, and tolerant of what real senders write.

Lone surrogate escapes, NaN, invalid UTF-8, raw control characters, huge numbers and any depth of nesting are
accepted. msgspec does the work where it can, and a linear tokeniser does the rest.
"""

from errors.base.jsontext.display import pretty
from errors.base.jsontext.records import TooManyRecords, split_records
from errors.base.jsontext.tokens import (
    STRING,
    Kind,
    MalformedJson,
    is_json,
    skip_space,
    tokens,
    too_deep,
    validate,
    value_end,
)
from errors.base.jsontext.values import leaves, members, text, texts

__all__ = [
    "STRING",
    "Kind",
    "MalformedJson",
    "TooManyRecords",
    "is_json",
    "leaves",
    "members",
    "pretty",
    "skip_space",
    "split_records",
    "text",
    "texts",
    "tokens",
    "too_deep",
    "validate",
    "value_end",
]
