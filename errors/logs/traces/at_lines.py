"""Java, Node and .NET, which print a heading and then a line that starts with "at" for each frame."""

import re
from functools import lru_cache

from errors.logs.traces.frames import Frame, class_frame, file_frame
from errors.logs.traces.raised import CACHED_LINES, MAX_LINE_LENGTH, Link, Raised

# .NET speaks the language of its machine.
_AT = ("at ", "\N{CYRILLIC SMALL LETTER VE} ")
_JAVA = re.compile(
    r"(?:[^\s(/]*/){0,2}?([^\s(/]+(?:/0x\w+\.\w+)?)"
    r"\(([\w$-]+\.\w+|Native Method|Unknown Source|SourceFile|<generated>)(?::(-?\d+))?\)(?: ~?\[.*)?"
)
_NODE = re.compile(r"(?:async )?(?:([^(]+) \()?([^(].*?):(\d+):\d+\)?(?: \{|,)?")
_NODE_BUILT_IN = re.compile(r"([^(]+) \((<anonymous>|native|index \d+)\)(?: \{|,)?")
_DOTNET = re.compile(r"([^\s(]+) ?\([^)]*\)(?:\+\w+\(\))?(?: \[\w+\])?(?: \w+ (.+):(?:\w+ )?(\d+))?(?:<---)?")
_OPENING = re.compile(r"([Cc]aused by|Suppressed|\[?cause\]?): (?=\S)")
_node_member = re.compile(r"\[?\w*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)").match
_INNER = re.compile(r"(?:^| )---> (\([^)#]{0,40}#\d+\) )?")
_ends_inner = re.compile(r"--- (?:End of inner|Конец трассировки внутреннего)").match


def read_at_lines(lines: list[str]) -> Raised:
    raised = outermost = Raised()
    # The exceptions that the current one is inside, and how far each heading is indented.
    opened = [(-1, outermost)]
    in_list = False
    for line in lines:
        text = line.strip()
        if text.startswith(_AT) and (frame := _frame(text[:MAX_LINE_LENGTH])):
            raised.frames.append((frame, ""))
            if text[-1] != "-":
                continue
        indent = len(line) - len(line.lstrip())
        if _ends_inner(text) or text.endswith("<---"):
            del opened[max(len(opened) - 1, 1) :]
        elif "---> " in text:
            first, *inner = _INNER.split(text)
            raised.heading += [first] if first else []
            for numbered, heading in zip(inner[::2], inner[1::2], strict=True):
                opened.append((0, opened[-1][1].add(Link.MEMBER if numbered else Link.CAUSE, heading)))
        elif (opening := _OPENING.match(text)) or (in_list and _node_member(text)):
            word = opening[1].lower() if opening else ""
            # Java prints a cause level with its effect, and everything else is printed further in.
            while opened[-1][0] >= indent + (word == "caused by"):
                opened.pop()
            link = {"suppressed": Link.SUPPRESSED, "": Link.MEMBER}.get(word, Link.CAUSE)
            opened.append((indent, opened[-1][1].add(link, text[opening.end() :] if opening else text)))
        elif text.endswith(("[errors]: [", "errors: [")):
            in_list = True
        elif text and not raised.frames:
            raised.heading.append(line.rstrip())
        raised = opened[-1][1]
    return outermost


@lru_cache(maxsize=CACHED_LINES)
def _frame(text: str) -> Frame | None:
    text = text.partition(" ")[2]
    if found := _JAVA.fullmatch(text):
        return class_frame(found[2], found[3] or "", found[1])
    if found := _NODE.fullmatch(text):
        return file_frame(found[2], found[3], found[1] or "", is_library=found[2].startswith("eval at "))
    if found := _NODE_BUILT_IN.fullmatch(text):
        return file_frame(found[2], "", found[1])
    if found := _DOTNET.fullmatch(text):
        return class_frame(found[2] or "", found[3] or "", found[1])
    return None
