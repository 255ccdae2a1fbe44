"""Python's layout, in which Sentry's events of any language are stored too."""

import re
from functools import lru_cache

from errors.logs.traces.frames import Frame, Owner, class_frame, file_frame
from errors.logs.traces.raised import CACHED_LINES, MAX_LINE_LENGTH, Link, Raised

# Follows a frame that its sender knows to be a library's.
LIBRARY_MARK = " (library)"
# In these, a function is named with its class and package.
CLASS_FILES = (".java", ".kt", ".scala", ".cs")
MAX_GROUP_DEPTH = 10

_FRAME = re.compile(r'File "([^"]*)", line ([\d?-]+|None)(?:, in (.*))?')
_LINKS = {
    "The above exception was the direct cause of the following exception:": Link.CAUSE,
    "That led to:": Link.CAUSE,
    "During handling of the above exception, another exception occurred:": Link.CONTEXT,
}
_MARGIN = re.compile(r"^ +[|+](?: |$)")


def read_python(lines: list[str], depth: int = 0) -> Raised:
    raised = Raised()
    for line in _by_member(lines, depth) if depth or "+-+-" in "".join(lines) else lines:
        if isinstance(line, list):
            raised.behind.append(member := read_python(line, depth + 1))
            member.link = Link.MEMBER
        elif not (text := line.strip()):
            continue
        # After the heading, a frame is a part of the message.
        elif text.startswith('File "') and not (raised.frames and raised.heading):
            if frame := _frame(text[:MAX_LINE_LENGTH]):
                raised.heading.clear()
                raised.frames.append((frame, ""))
        elif line[0] == " " and raised.frames and not raised.heading:
            if not raised.frames[-1][1] and text[0] not in "^~[":
                raised.frames[-1] = (raised.frames[-1][0], text)
        elif link := _LINKS.get(text):
            raised.link = link
            raised.frames.reverse()
            raised = Raised(behind=[raised])
        elif not text.endswith("(most recent call last):"):
            raised.heading.append(line.rstrip())
    raised.frames.reverse()
    return raised


def _by_member(lines: list[str], depth: int) -> list[str | list[str]]:
    """Takes off an exception group's margin, and gathers the lines of each of its members."""
    parts: list[str | list[str]] = []
    member: list[str] = []
    # What the members' lines start with.
    inside = ""
    for line in lines:
        if inside and line.startswith(inside):
            if line.startswith("+--", len(inside)):
                parts.append(member := [])
            else:
                member.append(line)
        elif line.lstrip().startswith("+-+-") and depth < MAX_GROUP_DEPTH:
            inside = " " * (line.index("+") + 2)
            parts.append(member := [])
        else:
            inside = ""
            parts.append(_MARGIN.sub("", line))
    return list(filter(None, parts))


@lru_cache(maxsize=CACHED_LINES)
def _frame(text: str) -> Frame | None:
    if not (found := _FRAME.fullmatch(text.removesuffix(LIBRARY_MARK))):
        return None
    path, line, function = found.groups("")
    is_qualified = path.endswith(CLASS_FILES) and "." in function
    frame = (class_frame if is_qualified else file_frame)(path, line, function)
    return frame._replace(owner=Owner.LIBRARY) if text.endswith(LIBRARY_MARK) else frame
