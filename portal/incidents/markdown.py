"""A report as Markdown, for a post-mortem or a chat."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from errors.base.web.templatetags.errata import number
from portal.incidents import wording
from portal.incidents.report import Report

CONTENT_TYPE = "text/markdown; charset=utf-8"
# What starts markup, an entity, a mention or a link. An underscore inside a word does not.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#@$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_SPACING = re.compile(r"[ \x00-\x1f\x7f\x85\u2028\u2029]+")


def download(report: Report) -> HttpResponse:
    name = f"incident-{(report.began_at or report.made_at).astimezone(UTC):%Y%m%d-%H%M}.md"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(as_markdown(report), CONTENT_TYPE, headers=headers)


def as_markdown(report: Report) -> str:
    blocks = [
        "# " + _("Incident report") + ": " + _text(wording.subject(report)),
        f"**{wording.verdict(report)[0]}**",
    ]
    blocks += report.notes
    if steps := wording.timeline(report):
        times = [(label, _time(at), remark) for label, at, remark in steps]
        blocks += ["## " + _("Timeline"), _table([_("What"), _("When"), ""], times)]
    if report.outcomes.operations:
        figures = [f"- {label}: {number(count)}" for label, count in wording.headline_figures(report)]
        outcomes = [(label, number(count)) for label, count, _tone in wording.outcome_rows(report)]
        blocks += ["## " + _("Impact"), "\n".join(figures), _table([_("Outcome"), _("Operations")], outcomes)]
        blocks.append("## " + _("Cost"))
        if costs := wording.cost_table(report):
            blocks.append(_table(costs[0], costs[1:]))
        blocks += wording.cost_remarks(report)
    if report.groups:
        header = [
            _("Group"),
            _("Code"),
            _("Service"),
            pgettext("count", "Logs"),
            pgettext("incident", "Fixed"),
        ]
        groups = [
            (
                " ".join(dict.fromkeys([each.short_id, each.heading])),
                each.error_code,
                each.service_name,
                number(each.logs),
                _time(each.fixed_at),
            )
            for each in report.groups
        ]
        blocks += ["## " + _("Groups"), _table(header, groups)]
        if more := report.group_count - len(report.groups):
            blocks.append(_("Smaller groups that are not listed: %(count)s.") % {"count": number(more)})
    blocks.append(_("As of %(time)s.") % {"time": _time(report.made_at)})
    return "\n\n".join(blocks) + "\n"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_text, cells))} |" for cells in lines)


def _text(text: str) -> str:
    """Senders choose some of it, so it stays text."""
    return _MARKUP.sub(r"\\\g<0>", _SPACING.sub(" ", text))


def _time(at: datetime | None) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if at else "—"
