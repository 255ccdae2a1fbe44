"""The checks that run before a draft is published."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from errors.base.access.models import Application
from errors.registry.codes import CATCH_ALL
from errors.registry.content import BLANK_TEXT, Content, PublishedCode
from errors.registry.diffs import Change, flattened
from errors.registry.live import Published
from errors.registry.usage import RECENT_DAYS, daily_logs

_TECHNICAL = re.compile(
    r"""
    Traceback | File\ "[^"]{1,200}",\ line\ \d+ | \bat\ [\w$.<>]{1,200}\ ?\([^()]{1,200}:\d+\)
    | \b[A-Z][A-Za-z0-9]{1,80}(?:Error|Exception)\b | \bHTTP\ ?[45]\d\d\b
    | (?i:\b(?:exception|stack\ ?trace|null|undefined|nan|sql|postgres(?:ql)?|redis|kafka|nats|json|uuid|jwt
        |deadlock|timeout|back-?end|endpoint|payload|webhook|utf-?8|cuda|internal\ server\ error
        |(?:стек-?трейс|тр[еэ]йсб[еэ]к|д[еэ]длок|тайм-?аут|б[еэ]к[еэ]нд|эндпоинт|[эе]ксепш[еэ]?н|вебхук)\w{0,3})\b)
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""
    \b(?:TODO|TBD|FIXME|XXX+)\b | \{\{?[\w.]{0,40}\}\}? | %(?:\(\w{1,40}\)|\d\$)?[sd]\b
    | (?i:\blorem\ ipsum\b | ^\W{0,9}(?:todo|tbd|test|text|title|message|placeholder|asdf\w{0,9}|qwerty
        |тест|текст|заголовок|сообщение|заглушка|фыва\w{0,9})\W{0,9}$) | ^[-—.…?_ ]{1,20}$
    """,
    re.VERBOSE,
)
# What an encoding leaves of characters that it cannot hold.
_DAMAGED = re.compile(r"\ufffd|(?<!\S)\?{2,}|\d\s\?(?=\s[^A-ZА-Я]|[.,]|$)|\w\?\w")


@dataclass(frozen=True)
class Finding:
    # A stable name for programs.
    check: str
    code: str
    detail: str
    blocking: bool = False


def findings_in(content: Content, *, live: Content, application: Application) -> list[Finding]:
    """Those that block come first."""
    found = [*_contested_exceptions(content), *_removals(content, live, application)]
    for code, entry in content.codes.items():
        found += code_findings(code, entry, content, application)
    return sorted(found, key=lambda finding: (not finding.blocking, finding.code))


def code_findings(
    code: str, entry: PublishedCode, content: Content, application: Application
) -> Iterator[Finding]:
    if entry.ui_component not in content.ui_components:
        detail = _("Phones do not know the UI component %(name)s.") % {"name": entry.ui_component}
        yield Finding("unknown_component", code, detail, blocking=True)
    default = application.default_language
    if not entry.is_written_in(default, default):
        detail = _("There is no message in the default language, %(language)s.") % {"language": default}
        yield Finding("no_default_text", code, detail, blocking=True)
    if missing := [each for each in application.languages[1:] if not entry.is_written_in(each, default)]:
        detail = _("The translation is missing or incomplete: %(languages)s.")
        yield Finding("missing_translation", code, detail % {"languages": ", ".join(missing)})
    for language, text in entry.texts.items():
        if language not in application.languages:
            detail = _("No phone gets the text in %(language)s: the application lacks that language.")
            yield Finding("unused_language", code, detail % {"language": language})
        elif technical := _TECHNICAL.search("\n".join(text.values())):
            detail = _("The text in %(language)s has technical wording: “%(words)s”.")
            yield Finding("technical_text", code, detail % {"language": language, "words": technical[0]})
        if language in application.languages:
            yield from _unfinished(code, language, text, content)


def _unfinished(code: str, language: str, text: dict[str, str], content: Content) -> Iterator[Finding]:
    catch_all = content.codes.get(CATCH_ALL, PublishedCode()).texts.get(language, BLANK_TEXT)
    if code != CATCH_ALL and text["message"] and text["message"] == catch_all["message"]:
        detail = _("The text in %(language)s is still that of %(other)s. Give it one of its own.")
        yield Finding("placeholder_text", code, detail % {"language": language, "other": CATCH_ALL})
    elif found := next(filter(None, map(_PLACEHOLDER.search, text.values())), None):
        detail = _("The text in %(language)s looks like a placeholder: “%(words)s”.")
        yield Finding("placeholder_text", code, detail % {"language": language, "words": found[0]})
    elif found := next(filter(None, map(_DAMAGED.search, text.values())), None):
        detail = _("The text in %(language)s seems to have lost characters: “%(words)s”.")
        yield Finding("damaged_text", code, detail % {"language": language, "words": found[0][:40]})


def withdrawn_values(changes: list[Change], withdrawn: Published) -> Iterator[Finding]:
    """`withdrawn` is the release that the live one rolled back."""
    for change in changes:
        values = flattened(withdrawn.content.codes.get(change.subject))
        if any(each.after is not None and each.after == values.get(each.field) for each in change.fields):
            detail = _("It brings back values of %(version)s, which was rolled back. Check each of them.")
            yield Finding("rolled_back", change.subject, detail % {"version": withdrawn.version})


def _contested_exceptions(content: Content) -> Iterator[Finding]:
    """A narrower endpoint or a name with its module wins, so only equal claims are a tie."""
    claimants: dict[str, list[str]] = defaultdict(list)
    for code, entry in content.codes.items():
        for exception in [] if entry.deprecated else entry.exception_classes:
            claimants[exception].append(code)
    reported = set()
    for exception, codes in claimants.items():
        first_on: dict[str, str] = {}
        for code in codes:
            for endpoint in content.codes[code].endpoints or ["*"]:
                other = first_on.setdefault(endpoint, code)
                if other != code and code not in reported:
                    reported.add(code)
                    detail = _("%(other)s also claims %(exception)s on %(endpoint)s.")
                    values = {"other": other, "exception": exception, "endpoint": endpoint}
                    yield Finding("contested_exception", code, detail % values, blocking=True)


def _removals(content: Content, live: Content, application: Application) -> Iterator[Finding]:
    for code, counts in daily_logs(application, live.codes.keys() - content.codes.keys()).items():
        detail = _(
            "It is being removed but still occurs (logs in %(days)s days: %(logs)s). Deprecate it instead."
        )
        yield Finding("still_occurs", code, detail % {"days": RECENT_DAYS, "logs": sum(counts)})
