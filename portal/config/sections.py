"""The sections of the document. A field that a serializer gains needs no change here."""

from dataclasses import asdict
from itertools import chain
from operator import attrgetter

from errors.base.access.actors import Actor
from errors.base.access.applications import change_application
from errors.base.access.models import Application
from errors.base.accounts.api import ApplicationSerializer
from errors.base.core.problems import Invalid, NotFound
from errors.console.groups import ignoring
from errors.console.groups.models import IgnoreRule
from errors.console.groups.serializers import IgnoreRuleSerializer
from errors.logs.environments import environment_of
from errors.reporting.alerts import channels, rules
from errors.reporting.alerts.media import secrets_of
from errors.reporting.alerts.models import AlertSettings, Channel, Threshold
from errors.reporting.alerts.serializers import (
    AlertChannelSerializer,
    AlertSettingsSerializer,
    AlertThresholdSerializer,
)
from errors.reporting.metrics import editing
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.schema import MetricSerializer
from portal.config.section import Section, Values
from replay.api.targets import ReplayTargetSerializer
from replay.deadletters import sources
from replay.deadletters.api import DeadLetterSourceSerializer
from replay.deadletters.models import DeadLetterSource
from replay.models import Kind, Target
from replay.models.secrets import Secrets
from replay.targets import changes


def _save_ignore_rule(actor: Actor, stored: IgnoreRule | None, values: Values) -> object:
    rule = stored or IgnoreRule()
    for name, value in values.items():
        setattr(rule, name, value)
    return ignoring.save_ignore_rule(actor, rule, mark=False)


def _is_same_ignore_rule(rule: IgnoreRule, given: Values) -> bool:
    """As given too, since a rule may be older than the application's prefix or masking."""
    named = IgnoreRule(application=rule.application, **given)
    conditions = attrgetter(*IgnoreRule.PATTERNS)
    return conditions(rule) in (conditions(named), conditions(ignoring.normalize(named)))


def _save_metric(actor: Actor, metric: Metric | None, values: Values) -> object:
    return (
        editing.change_metric(actor, metric.slug, values) if metric else editing.create_metric(actor, values)
    )


def _save_threshold(actor: Actor, threshold: Threshold | None, values: Values) -> object:
    slug = values.pop("metric")["slug"]
    if threshold:
        return rules.change_threshold(actor, threshold.pk, values)
    try:
        return rules.add_threshold(actor, metric=slug, **values)
    except NotFound:
        raise Invalid("metric: The application has no such metric, or it is being pruned.") from None


def _is_same_threshold(threshold: Threshold, given: Values) -> bool:
    environment = given.get("environment", "")
    return (
        given.get("metric") == {"slug": threshold.metric.slug}
        and given.get("direction", threshold.direction) == threshold.direction
        and (environment and environment_of(environment)) == threshold.environment
        and given.get("team", "") == threshold.team
    )


def _save_channel(actor: Actor, channel: Channel | None, values: Values) -> object:
    return (
        channels.change_channel(actor, channel.pk, values) if channel else channels.add_channel(actor, values)
    )


def _complete_channel(channel: Channel, values: Values) -> Values:
    foreign = set(chain(*channels.OWN_FIELDS.values())).difference(channels.OWN_FIELDS[channel.medium])
    return {name: value for name, value in values.items() if name not in foreign} | secrets_of(channel)


def _complete_source(source: DeadLetterSource, values: Values) -> Values:
    # In another portal, the same group would take half of this one's records.
    is_default = source.group_id == sources.default_group(source.application, source.service_name)
    return values | asdict(source.connection) | {"group_id": "" if is_default else source.group_id}


def _save_target(actor: Actor, target: Target | None, values: Values) -> object:
    return changes.change_target(actor, target.pk, values) if target else changes.create_target(actor, values)


def _is_same_target(target: Target, given: Values) -> bool:
    """No two targets of a service and kind share an environment, so one in common is enough."""
    named = Target(**given)
    return (named.service_name, named.kind) == (target.service_name, target.kind) and bool(
        named.taken_environments & target.taken_environments
    )


def _complete_target(target: Target, values: Values) -> Values:
    secrets, own = Secrets.unsealed(target.secrets), changes.SECRET_OF[target.kind]
    foreign = set(changes.SETTINGS).difference(changes.SETTINGS_OF[target.kind])
    values = {name: value for name, value in values.items() if name not in foreign}
    signing = {"signing_secret": secrets.signing[0]} if target.kind == Kind.HTTP else {}
    return values | {own: getattr(secrets, own)} | signing


# Applied in this order: a threshold needs its metric, and a Kafka target may need its source.
SECTIONS = [
    Section(
        name="application",
        model=Application,
        serializer=ApplicationSerializer,
        single=lambda application: Application.objects.get(pk=application.pk),
        label=lambda _application: "",
        save=lambda actor, _application, values: change_application(actor, values),
    ),
    Section(
        name="ignore_rules",
        model=IgnoreRule,
        serializer=IgnoreRuleSerializer,
        identity=IgnoreRule.PATTERNS,
        is_same=_is_same_ignore_rule,
        save=_save_ignore_rule,
        delete=lambda actor, rule: ignoring.delete_ignore_rule(actor, rule.pk, mark=False),
        after_changes=ignoring.mark_groups,
    ),
    Section(
        name="metrics",
        model=Metric,
        serializer=MetricSerializer,
        identity=("slug",),
        label=lambda metric: metric.slug,
        save=_save_metric,
        delete=lambda actor, metric: editing.delete_metric(actor, metric.slug),
    ),
    Section(
        name="alert_settings",
        model=AlertSettings,
        serializer=AlertSettingsSerializer,
        single=AlertSettings.of,
        label=lambda _settings: "",
        save=lambda actor, _settings, values: rules.change_settings(actor, values),
    ),
    Section(
        name="thresholds",
        model=Threshold,
        serializer=AlertThresholdSerializer,
        identity=("metric", "direction", "environment", "team"),
        is_same=_is_same_threshold,
        save=_save_threshold,
        delete=lambda actor, threshold: rules.delete_threshold(actor, threshold.pk),
    ),
    Section(
        name="channels",
        model=Channel,
        serializer=AlertChannelSerializer,
        identity=("name",),
        is_same=lambda channel, given: channel.name.lower() == given.get("name", "").lower(),
        complete=_complete_channel,
        save=_save_channel,
        delete=lambda actor, channel: channels.delete_channel(actor, channel.pk),
    ),
    Section(
        name="sources",
        model=DeadLetterSource,
        serializer=DeadLetterSourceSerializer,
        identity=("service_name",),
        complete=_complete_source,
        save=lambda actor, source, values: sources.save_source(actor, source and source.pk, values),
        delete=lambda actor, source: sources.delete_source(actor, source.pk),
    ),
    Section(
        name="targets",
        model=Target,
        serializer=ReplayTargetSerializer,
        identity=("service_name", "kind", "environments"),
        is_same=_is_same_target,
        label=lambda target: target.label if target.kind == Kind.HTTP else str(target),
        complete=_complete_target,
        public=(("auth", "jwt", "algorithm"), ("auth", "jwt", "claims"), ("auth", "tls", "certificate")),
        save=_save_target,
        delete=lambda actor, target: changes.delete_target(actor, target.pk),
    ),
]
