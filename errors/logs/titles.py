"""A message without its variable parts. A change here moves logs to other groups; see `grouping`."""

import re

from errors.base.core.mentions import Mentions

TITLE_LENGTH = 300

# After these words, quotes hold a name from the code or the schema, and another name is another bug.
_NAMING = ("column", "relation", "constraint", "table", "attribute", "argument", "named")
_NAME = "(?:{}) [\\w.]+ [\"']".format("|".join(rf"(?<={word}\ .)" for word in _NAMING))
# The line is cut first, so a quote or a bracket may end with it.
_VARIABLE = re.compile(
    rf"""
    " (?<!\w.) (?!{_NAME}) [^"]* "? | ' (?<!\w.) (?!{_NAME}) [^']* '? | « [^»]* »?
    | \{{ (?:.*\}}(?![,\]])|.*) | \[ (?=[\[{{(]) (?:.*\](?!,)|.*) | \[ [^\]]* \]? | \( (?<==.) [^)]* \)?
    | \b[a-z]+://\S+
    | (?<![\w$.+-]) [a-zA-Z_$.+-]*+ [\d@] (?:[\w@+-]|[.:](?=\w))*
    """,
    re.VERBOSE,
)
_LIST = re.compile("…(?:, ?…)+")
# As printf, Python, SLF4J and Serilog write them.
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-+#.\d]{0,8}[a-zA-Z]|\$?\{[^{}\"']*\}")
_is_name = re.compile(r"""(['"])[^\W\d]{1,60}\1""").fullmatch


def title_of(message: str, user_id: str = "") -> str:
    """The first line, with the user's id, quoted text, lists, URLs and anything holding a digit replaced."""
    if user_id and user_id in (head := message[: TITLE_LENGTH + len(user_id)]):
        # As a digit, it gives the title that an id with digits gives.
        message = Mentions(user_id).replace(head, "0", own=True)
    title = _VARIABLE.sub("…", message[:TITLE_LENGTH].strip().partition("\n")[0].rstrip())
    return _LIST.sub("…", title) if "…," in title else title


def title_of_template(template: str, user_id: str) -> str:
    """A logger that was given formatted text reports that as its template."""
    return title_of(_PLACEHOLDER.sub("0", template[:TITLE_LENGTH]), user_id)


def telling_title(message: str, user_id: str) -> str:
    """For a group that its title does not define. It keeps a message that is one name, as a KeyError's is."""
    return message if _is_name(message) and message[1:-1] != user_id else title_of(message, user_id)
