"""Ignore rules. A log that matches one is stored, counted and replayable, and raises no alert."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Coalesce, Left
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit, snapshot
from errors.base.access.models import Application
from errors.base.core.problems import Invalid
from errors.console.groups.models import IgnoreRule, Triage, hold_feed, locked_rows, save_rows
from errors.logs.environments import PRODUCTION, PRODUCTION_SPELLINGS, environment_of
from errors.logs.models import ErrorLog, LogSeries
from errors.logs.rollups import DAY
from errors.logs.routes import without_prefix

MAX_RULES = 200
SEARCHED_LENGTH = 2000


@transaction.atomic
def save_ignore_rule(actor: Actor, rule: IgnoreRule, *, mark: bool = True) -> IgnoreRule:
    """Adds or changes it. Without `mark`, call `mark_groups` later in the same transaction."""
    actor.require(IgnoreRule.access.change)
    hold_feed()
    rule.application = application = actor.application
    rules = IgnoreRule.objects.filter(application=application)
    stored = actor.get(rules, pk=rule.pk) if rule.pk else None
    if not any(getattr(rule, name).strip("* ") for name in IgnoreRule.PATTERNS):
        raise Invalid(_("Fill in at least one condition. This rule would ignore every log."))
    if not stored and rules.count() >= MAX_RULES:
        raise Invalid(_("An application can have %(most)s ignore rules.") % {"most": MAX_RULES})
    normalize(rule).save()
    verb = "change" if stored else "add"
    audit(
        actor, f"ignore_rule.{verb}", rule, before=snapshot(stored) if stored else None, after=snapshot(rule)
    )
    if mark:
        mark_groups(application)
    return rule


def normalize(rule: IgnoreRule) -> IgnoreRule:
    """Masks it and takes the prefix off its route, in memory, as logs are stored."""
    mask = rule.application.masker().mask_text
    rule.message, rule.note = mask(rule.message), mask(rule.note)
    rule.route = without_prefix(mask(rule.route), rule.application.path_prefix)
    return rule


@transaction.atomic
def delete_ignore_rule(actor: Actor, rule_id: int, *, mark: bool = True) -> None:
    actor.require(IgnoreRule.access.change)
    hold_feed()
    rule = actor.get(IgnoreRule.objects.all(), pk=rule_id)
    audit(actor, "ignore_rule.delete", rule, before=snapshot(rule))
    rule.delete()
    if mark:
        mark_groups(actor.application)


def ignored_among(logs: QuerySet[ErrorLog]) -> set[int]:
    if not (rules := IgnoreRule.objects.all()):
        return set()
    matching = logs.alias(text=Left("message", SEARCHED_LENGTH)).filter(_any_rule(rules))
    return set(matching.values_list("id", flat=True))


def mark_groups(application: Application) -> None:
    """A group is ignored when the newest log of each of its series is. The feed takes it from there."""
    series = LogSeries.objects.filter(application=application)
    matched: Counter[int] = Counter()
    if rules := IgnoreRule.objects.filter(application=application):
        logs = ErrorLog.objects.filter(series=OuterRef("pk"), received_at__gte=OuterRef("last_seen") - DAY)
        newest = Subquery(logs.order_by("-timestamp").values_list(Left("message", SEARCHED_LENGTH))[:1])
        with_text = series.alias(text=Coalesce(newest, F("origin__title"), output_field=TextField()))
        matched.update(with_text.filter(_any_rule(rules)).values_list("group", flat=True))
    sizes = series.filter(group__among=matched).values_list("group").annotate(Count("pk"))
    ignored = {group_id for group_id, size in sizes if matched[group_id] >= size}
    before = Triage.objects.filter(application=application, is_ignored=True).values_list("pk", flat=True)
    rows = locked_rows(dict.fromkeys(ignored.symmetric_difference(before), application.pk))
    for row in rows:
        row.is_ignored = row.pk in ignored
    save_rows(rows, "is_ignored")


def _any_rule(rules: Iterable[IgnoreRule]) -> Q:
    """For logs or series, with the message as `text`. Rules that differ only in it share one reading."""
    tests, messages = [], defaultdict(list)
    for rule in rules:
        if rule.message:
            messages[_test(rule)].append(f"*{rule.message}*")
        else:
            tests.append(_test(rule))
    tests += [test & Q(text__matches=patterns) for test, patterns in messages.items()]
    return Q(*tests, _connector=Q.OR)


def _test(rule: IgnoreRule) -> Q:
    """All of its conditions but the message."""
    test = Q(application=rule.application_id)
    for column in ("service_name", "error_code", "route"):
        if pattern := getattr(rule, column):
            test &= Q((f"{column}__matches", [pattern]))
    if rule.frame:
        test &= Q(group__frame__matches=[rule.frame])
    if rule.environment:
        is_production = environment_of(rule.environment) == PRODUCTION
        test &= Q(environment__matches=sorted(PRODUCTION_SPELLINGS) if is_production else [rule.environment])
    if name := rule.exception_class:
        names = [name, f"*.{name}"]
        test &= Q(exception_class__matches=names) | Q(group__exception_class__matches=names)
    return test
