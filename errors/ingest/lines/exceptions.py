"""An exception as loggers write it: its class and message from a trace, and a trace from its JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

from errors.logs.traces.raised import split_heading

PYTHON_HEAD = "Traceback (most recent call last):"
LED_TO = "\n\nThat led to:\n\n"

# Numbers stay as they were spelled.
decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).raw_decode

_python_headings = re.compile(r"\n(?:  \| )?([^\W\d].*+)").finditer
_before_frames = re.compile(r"^(.*+)\n(?:[ \t]++at |Stack trace:)", re.MULTILINE).search
_is_capitalised = re.compile(r"(?:[^.\\]*+[.\\])*+[A-Z]").match

# What Monolog, structlog, Log4j, Logback and zerolog call the parts of an exception and of a frame.
_CLASS_NAMES = ("class", "className", "exc_type", "exceptionType", "name")
_MESSAGE_NAMES = ("message", "exc_value")
_CAUSE_NAMES = ("previous", "cause")
_INNERMOST_FIRST = ("trace", "extendedStackTrace", "stepArray")
_OWNER_NAMES = ("class", "className")
_FILE_NAMES = ("file", "fileName", "filename", "source")
_LINE_NAMES = ("line", "lineNumber", "lineno")
_FUNCTION_NAMES = ("method", "methodName", "func", "name")


def exception_in(trace: str) -> tuple[str, str]:
    """The class of the exception that was raised last, and the first line of its message.

    Unlike `read_trace` it reads no frames, and so takes a heading that has none.
    """
    return next((found for found in _headings(trace) if found[0]), ("", ""))


def _headings(trace: str) -> Iterator[tuple[str, str]]:
    if (start := trace.rfind(f"\n{PYTHON_HEAD}") + 1 or trace.find(PYTHON_HEAD)) >= 0:
        yield from (split_heading(line[1]) for line in _python_headings(trace, start + len(PYTHON_HEAD)))
    # Go's traces begin with a function, whose name may look like a class.
    elif ".go:" not in trace:
        # PHP prints the causes first.
        last = trace.rpartition("\nNext ")[2] if "\nStack trace:" in trace else trace
        first = split_heading(last.lstrip().partition("\n")[0])
        if first[0].endswith(("Error", "Exception")):
            yield first
        if (line := _before_frames(last)) and _is_capitalised((found := split_heading(line[1]))[0]):
            yield found


def trace_of(raw: bytes) -> str:
    """From an exception, a list of them with the last raised first, or a list of frames."""
    value = decode(raw.decode(errors="replace"))[0]
    if isinstance(value, list) and not any("frames" in each for each in _objects(value)):
        value = {"trace": value}
    chain = [(each, _frames(each)) for first in _objects(value) for each in _with_causes(first)]
    frames = [frame for _, frames in chain for frame in frames]
    if any(_text(frame, _OWNER_NAMES) for frame in frames):
        return "\nCaused by: ".join(
            "\n\tat ".join([_headline(each), *map(_java_frame, frames)]) for each, frames in chain
        )
    parts = (
        "\n".join([PYTHON_HEAD, *map(_python_frame, frames[::-1]), _headline(each)])
        for each, frames in chain[::-1]
    )
    return LED_TO.join(parts).rstrip() if frames else ""


def _with_causes(exception: dict[str, Any]) -> Iterator[dict[str, Any]]:
    pending = [exception]
    while pending:
        yield (exception := pending.pop())
        pending += [exception[name] for name in _CAUSE_NAMES if isinstance(exception.get(name), dict)]


def _frames(exception: dict[str, Any]) -> list[dict[str, Any]]:
    """Innermost first. Monolog writes each as "file:line", and the innermost apart from the others."""
    listed = [exception.get("file"), *_list(exception.get("frames"))[::-1]]
    listed += [frame for name in _INNERMOST_FIRST for frame in _list(exception.get(name))]
    return _objects([_place(frame) if isinstance(frame, str) else frame for frame in listed])


def _place(spelled: str) -> dict[str, str]:
    file, _, line = spelled.rpartition(":")
    return {"file": file, "line": line} if line.isdecimal() else {"file": spelled}


def _headline(exception: dict[str, Any]) -> str:
    return ": ".join(filter(None, (_text(exception, _CLASS_NAMES), _text(exception, _MESSAGE_NAMES))))


def _java_frame(frame: dict[str, Any]) -> str:
    place = f"{_text(frame, _FILE_NAMES)}:{_text(frame, _LINE_NAMES)}"
    return f"{_text(frame, _OWNER_NAMES)}.{_text(frame, _FUNCTION_NAMES)}({place})"


def _python_frame(frame: dict[str, Any]) -> str:
    file, line, function = (
        _text(frame, names) or "?" for names in (_FILE_NAMES, _LINE_NAMES, _FUNCTION_NAMES)
    )
    return f'  File "{file}", line {line}, in {function}'


def _text(found: dict[str, Any], names: tuple[str, ...]) -> str:
    return next((found[name] for name in names if isinstance(found.get(name), str)), "")


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in _list(value) or [value] if isinstance(each, dict)]
