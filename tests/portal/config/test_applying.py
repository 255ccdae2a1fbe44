import re

import pytest
import yaml
from django.core.management import CommandError

from errors.base.access.models import AuditEntry
from errors.base.core.problems import Problem
from errors.base.core.webhooks import generate_secret
from errors.console.groups.models import Triage
from errors.reporting.alerts.media import secrets_of
from errors.reporting.alerts.models import Channel, Threshold
from portal.config.changes import snapshot_of
from portal.config.section import leaves
from portal.config.sections import SECTIONS
from replay.deadletters.models import DeadLetterSource
from replay.models import Target
from replay.models.secrets import Secrets
from tests.support.logs import add_log
from tests.support.settings_file import EVERYTHING, VARIABLES

# What the portal writes by itself, and the API does not show. A setting does not belong here.
STATE = {
    "application": {"hash_key"},
    "channels": {"secrets"},
    "sources": {"sealed_connection"},
    "targets": {"secrets", "automatic_ran_at", "next_send_at", "failures_in_a_row"},
}


@pytest.fixture
def exported(config):
    config("apply", EVERYTHING, **VARIABLES)
    return yaml.safe_load(config("export"))


def changes_audited():
    return list(
        AuditEntry.objects.exclude(action="config.export").order_by("id").values_list("action", flat=True)
    )


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.name)
def test_the_export_has_every_setting_of_every_model(exported, section):
    """A new field joins the export through its serializer. If it is no setting, add it to STATE."""
    items = [exported[section.name]] if section.single else exported[section.name]
    written = {name for item in items for name in item}
    shown_state = {name for name, field in section.serializer().fields.items() if field.read_only}
    columns = {field.name for field in section.model._meta.get_fields() if field.concrete} - {
        "id",
        "application",
    }

    assert columns - written - shown_state == STATE.get(section.name, set())
    # No source in the file has a client certificate.
    assert set(section.fields) - written <= {"ssl_key_pem", "ssl_key_password"}


def test_applying_again_changes_nothing(application, config, exported):
    stored, audited = snapshot_of(application), changes_audited()

    outputs = [
        config("apply", EVERYTHING, **VARIABLES),
        config("apply", EVERYTHING),
        config("apply", exported, "--prune"),
        config("diff", exported, "--check"),
    ]

    assert [output.splitlines()[-1] for output in outputs] == ["No changes."] * 4
    assert (snapshot_of(application), changes_audited()) == (stored, audited)
    assert {"target.create", "alert_channel.add", "application.change"} < set(audited)
    assert audited[-1] == "config.apply"


def test_an_export_sets_up_another_application_alike(application, other_application, config, exported):
    variables = {}
    for section in SECTIONS:
        for row, item in zip(
            [] if section.single else section.rows(application), exported[section.name], strict=False
        ):
            secrets = leaves(section.read(row))
            variables |= {
                value[2:-1]: secrets[path] for path, value in leaves(item).items() if "${" in str(value)
            }

    config("apply", exported, "--app", other_application.slug, "--prune", **variables)

    ours, theirs = (
        [[row.values for row in rows.values()] for rows in snapshot_of(each).values()]
        for each in (application, other_application)
    )
    assert ours == theirs
    assert len({source.group_id for source in DeadLetterSource.objects.all()}) == 2


def test_no_secret_is_shown_or_audited(config):
    rotated = VARIABLES | {"BOT": VARIABLES["BOT"] + "-2", "SIGNING": generate_secret()}
    shown = [config("diff", EVERYTHING, **VARIABLES), config("apply", EVERYTHING, **VARIABLES)]
    shown += [
        config("apply", EVERYTHING, **rotated),
        config("export"),
        str(list(AuditEntry.objects.values())),
    ]

    assert not re.search("planted|whsec_", "".join(shown))
    assert 'token: "[masked]" -> "[masked]"' in shown[2]
    assert secrets_of(Channel.objects.get(medium="telegram")) == {"token": rotated["BOT"]}
    signing = Secrets.unsealed(Target.objects.earliest("id").secrets).signing
    assert signing == (rotated["SIGNING"], VARIABLES["SIGNING"])


def test_a_diff_shows_what_apply_then_does_and_saves_nothing(application, config, exported):
    exported["thresholds"][1]["value"] = 600
    exported["thresholds"].reverse()
    exported["targets"][1]["environments"] = ["qa", "staging"]
    stored, audited = snapshot_of(application), changes_audited()

    diff = config("diff", exported)
    with pytest.raises(CommandError, match="differ"):
        config("diff", exported, "--check")
    assert (snapshot_of(application), changes_audited()) == (stored, audited)

    assert config("apply", exported) == diff.replace("Nothing was saved.", "Applied.")
    assert [line for line in diff.splitlines() if not line.startswith("note")][:-1] == [
        '~ thresholds "lost > 500"',
        "    value: 500.0 -> 600.0",
        '~ targets "shop (staging)"',
        '    environments: ["staging"] -> ["qa", "staging"]',
    ]


def test_only_prune_deletes_and_only_in_the_sections_that_the_file_has(config, exported):
    smaller = {"channels": exported["channels"][:1], "metrics": exported["metrics"][:-1]}

    assert 'channels "Hook" is not in the file' in config("apply", smaller)
    assert (Channel.objects.count(), Threshold.objects.count()) == (3, 2)

    deleted = [line for line in config("apply", smaller, "--prune").splitlines() if line.startswith("-")]
    assert deleted == [
        *('- metrics "lost"', '- thresholds "lost > 100"', '- thresholds "lost > 500"'),
        *('- channels "Hook"', '- channels "Mail"'),
    ]
    assert (Channel.objects.count(), Target.objects.count()) == (1, 4)


def test_ignore_rules_cover_stored_groups_until_they_are_pruned(application, config):
    group = add_log(application, endpoint="/health").group_id
    ignored = Triage.objects.filter(is_ignored=True).values_list("pk", flat=True)

    config("apply", {"ignore_rules": [{"route": "/health"}, {"route": "/ready"}]})
    assert list(ignored.all()) == [group]

    config("apply", {"ignore_rules": [{"route": "/ready"}]}, "--prune")
    assert list(ignored.all()) == []


def test_a_refusal_names_its_place_and_undoes_everything(application, config, exported):
    stored, audited = snapshot_of(application), changes_audited()
    shop, hook = exported["targets"][0], {"name": "New", "medium": "slack"}
    refusals = {
        "targets, item 1 (shop): concurrency": {"targets": [shop | {"concurrency": 0}]},
        "Unknown name: 'healthy'": {"targets": [shop | {"healthy": True}]},
        "Unknown name: 'chanels'": {"chanels": []},
        "channels: Give a list": {"channels": None},
        "item 1: Give an object": {"channels": ["x"]},
        "url: This is a secret": {"channels": [hook | {"url": VARIABLES["HOOK"]}]},
        "The variable ABSENT is not set": {"channels": [hook | {"url": "${ABSENT}"}]},
        "name: Only a secret": {"channels": [hook | {"name": "${HOOK}"}]},
        "item 2 (Mail): name: Another channel": {"channels": [exported["channels"][2]] * 2},
        "no such metric": {"thresholds": [{"metric": "absent", "value": 1}]},
        "enter the credentials (auth) again": {"targets": [shop | {"base_url": "http://127.0.0.1:10"}]},
        "auth: It is replaced whole": {"targets": [shop | {"auth": {"jwt": shop["auth"]["jwt"]}}]},
        "enter sasl_password again": {
            "sources": [exported["sources"][0] | {"bootstrap_servers": "127.0.0.1:10"}]
        },
    }
    for cause, sections in refusals.items():
        with pytest.raises(Problem, match=re.escape(cause)) as refusal:
            config("apply", {"application": {"name": "Changed"}} | sections, "--prune")
        assert "planted" not in str(refusal.value)
    assert (snapshot_of(application), changes_audited()) == (stored, audited)


def test_the_api_reads_no_variable_of_the_portals_own(api, monkeypatch):
    monkeypatch.setenv("HOOK", VARIABLES["HOOK"])
    channel = {"name": "Slack", "medium": "slack", "url": "${HOOK}"}

    answer = api().post("/api/v1/config/apply", {"config": {"channels": [channel]}})

    assert (answer.status_code, "HOOK is not set" in answer.json()["detail"]) == (400, True)


def test_posting_a_channel_or_a_threshold_again_does_not_double_it(api):
    client, channel = api(), {"name": "Дежурный", "medium": "slack", "url": VARIABLES["HOOK"]}
    threshold = {"metric": "mttr", "value": 60}
    posts = [("channels", channel), ("thresholds", threshold)] * 2 + [
        ("channels", channel | {"name": "ДЕЖУРНЫЙ"})
    ]

    statuses = [client.post(f"/api/v1/alert-{path}", body).status_code for path, body in posts]

    assert statuses == [201, 201, 409, 409, 409]


def test_namesakes_from_an_older_version_are_exported_apart(config, exported):
    Channel.objects.filter(medium="telegram").update(name="Hook")
    twin = Channel.objects.get(medium="webhook")
    twin.pk = None
    twin.save()

    again = yaml.safe_load(config("export"))
    again["channels"].reverse()

    assert {each.get("url") for each in again["channels"]} == {
        None,
        "${CHANNEL_HOOK_URL}",
        "${CHANNEL_HOOK_URL_2}",
    }
    assert config("apply", again, "--prune").endswith("No changes.\n")
