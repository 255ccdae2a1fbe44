"""Every column that can hold text, bytes or a digest, and what erasing a user does with it.

A test fails when the database has such a column that is not named here. A name added to `blanked` or
`randomised` of the logs, the mobile logs or the operations is erased with no other change.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy


class Place(models.TextChoices):
    """A line of the preview. Each has one eraser; see `errors.privacy.erasers`."""

    LOGS = "logs", _("Logs")
    MOBILE_LOGS = "mobile_logs", _("Mobile logs")
    OPERATIONS = "operations", pgettext_lazy("erasure", "Operations")
    SUCCESSES = "successes", pgettext_lazy("erasure", "Reported successes")
    JOBS = "jobs", pgettext_lazy("erasure", "Replay jobs")
    GROUPS = "groups", pgettext_lazy("erasure", "Groups' titles, routes and screens")
    AFFECTED_USERS = "affected_users", pgettext_lazy("erasure", "Groups that list the user")
    NOTES = "notes", pgettext_lazy("erasure", "Notes on groups")
    ATTEMPT_ROUTES = "attempt_routes", pgettext_lazy("erasure", "Routes with attempt counts")
    METRIC_LABELS = "metric_labels", pgettext_lazy("erasure", "Prometheus series")
    SAVED_VIEWS = "saved_views", pgettext_lazy("erasure", "Saved views")
    UPLOADS = "uploads", pgettext_lazy("erasure", "Names of imported files")
    QUARANTINE = "quarantine", pgettext_lazy("erasure", "Quarantined records")
    AUDIT = "audit", pgettext_lazy("erasure", "Audit rows")


@dataclass(frozen=True)
class Personal:
    """The columns of one table, as names with spaces between them."""

    place: Place
    # In the user's own rows, set to NULL or left empty.
    blanked: str = ""
    # In the user's own rows, set to a random UUID. One shared blank would make them look like one request.
    randomised: str = ""
    # The id is replaced, and the rest of the text stays.
    scrubbed: str = ""
    # The whole row goes.
    deleted: str = ""
    # Derived from other rows, and made again when those have been erased.
    rebuilt: str = ""
    harmless: str = ""


PERSONAL = {
    "fact_error_logs": Personal(
        Place.LOGS,
        blanked="user_id correlation_id event_id trace_id idempotency_key endpoint content_type "
        "bad_timestamp message stack_trace headers extra payload original path_key host",
        randomised="fingerprint request_key",
        scrubbed="route screen",
        harmless="source no_replay service_name error_code method exception_class environment release "
        "replay_id work_state caller",
    ),
    "search_segment": Personal(Place.LOGS, rebuilt="bits", harmless="lanes positions"),
    "log_group": Personal(
        Place.GROUPS, scrubbed="title route", harmless="service_name error_code exception_class frame"
    ),
    "log_series": Personal(
        Place.GROUPS,
        scrubbed="route screen",
        harmless="service_name error_code exception_class environment release",
    ),
    "group_user": Personal(Place.AFFECTED_USERS, deleted="user_id", harmless="environments"),
    "group_triage": Personal(Place.NOTES, scrubbed="tracker_url", harmless="status environments resolved_in"),
    "group_ignore_rule": Personal(
        Place.NOTES,
        scrubbed="route message note",
        harmless="service_name error_code exception_class frame environment",
    ),
    "group_event": Personal(Place.NOTES, scrubbed="text", harmless="kind actor environment"),
    "mobile_log": Personal(
        Place.MOBILE_LOGS,
        blanked="correlation_id event_id bad_timestamp system_message extra",
        scrubbed="screen action component local_error_code device_model",
        harmless="cause overflowed name version build_number environment platform os_version connection_type "
        "cellular_generation error_code",
    ),
    "mobile_rollup": Personal(Place.MOBILE_LOGS, rebuilt="value", harmless="facet cause"),
    "mobile_facet_value": Personal(Place.MOBILE_LOGS, deleted="value", harmless="facet"),
    "attempt_series": Personal(Place.ATTEMPT_ROUTES, scrubbed="route", harmless="service_name environment"),
    "ingest_user_route": Personal(Place.ATTEMPT_ROUTES, deleted="route", harmless="service_name"),
    "exported_series": Personal(Place.METRIC_LABELS, deleted="endpoint", harmless="family name"),
    "saved_view": Personal(Place.SAVED_VIEWS, scrubbed="name", deleted="parameters", harmless="saved_by"),
    "sources_upload": Personal(Place.UPLOADS, scrubbed="name", harmless="created_by state refusals problem"),
    # The erasure waits until the import has deleted them.
    "sources_uploadpart": Personal(Place.UPLOADS, deleted="content"),
    "ingest_quarantinedrecord": Personal(
        Place.QUARANTINE, deleted="content digest", harmless="kind source reason"
    ),
    "access_auditentry": Personal(
        Place.AUDIT, scrubbed="subject before after reason correlation_id", harmless="actor action"
    ),
    "replay_operation": Personal(
        Place.OPERATIONS,
        blanked="user_id note path_key host",
        randomised="fingerprint request_key",
        scrubbed="route",
        harmless="state resting no_replay service_name error_codes work_state withheld environment "
        "method caller",
    ),
    "replay_kept_request": Personal(Place.OPERATIONS, deleted="original original_shown"),
    "replay_revision": Personal(Place.OPERATIONS, deleted="body shown", harmless="made_by approved_by"),
    "replay_attempt": Personal(Place.OPERATIONS, blanked="answer", harmless="outcome kind error_code"),
    "replay_item": Personal(Place.OPERATIONS, blanked="lane", harmless="state reason"),
    "replay_success": Personal(Place.SUCCESSES, deleted="request_key path_key user_key host"),
    "replay_job": Personal(
        Place.JOBS,
        blanked="selection patch",
        scrubbed="force_reason",
        harmless="state created_by summary target_ids counts pause pause_detail collected_to "
        "resend addresses approved_version approved_by rejections",
    ),
}

# Tables that hold nothing of an application's users.
HARMLESS = {
    # Keyed hashes that expire with retention, and keep erased or repeated records out.
    "ingest_receipt": "key",
    "ingest_erased_id": "digest",
    # `user_id` is sealed, and cleared when the erasure ends.
    "privacy_erasure": "user_id digest requested_by stage steps_done group_ids",
    # Sealed, and deleted after five minutes.
    "web_stashedvalue": "digest sealed",
    # The portal's own staff and keys.
    "access_apikey": "name role hint digest",
    "access_membership": "role",
    "access_ratewindow": "name",
    "auth_group": "name",
    "auth_permission": "name codename",
    "auth_user": "password username first_name last_name email",
    "django_admin_log": "object_id object_repr change_message",
    "django_session": "session_key session_data",
    # Settings.
    "access_application": "slug name languages hosts path_prefix never_replay_routes masked_keys "
    "masked_patterns hash_key tenant_headers",
    "alerts_channel": "name medium language teams environments kinds events chat_id api_url "
    "recipients secrets",
    "alerts_threshold": "direction unit environment team",
    "dead_letter_source": "service_name topics origin_topic group_id sealed_connection last_error",
    "insights_metric": "slug name description kind codes http_statuses routes services currency",
    "registry_draft": "content imported_version authors",
    "registry_dismissedcode": "code",
    "registry_edit": "subject before after action made_by",
    "registry_exportbase": "name content",
    "registry_release": "version content summary note restored_from published_by",
    "replay_target": "kind service_name base_url allowed_paths allowed_methods health_path bootstrap_servers "
    "allowed_topics partitioner waived_codes secrets automatic_paused health_detail anonymous_paths "
    "applied_path ask_failure ca_certificates environments extra_headers failure_rules "
    "broker_address allowed_tasks",
    "sources_inbox": "role",
    # An alert names codes, services and classes, and never a message or a route.
    # An event gets its user's id and correlation ids only as it is sent.
    "alerts_alert": "kind key team link facts priority environment",
    "alerts_delivery": "message_id lane subject text items state failure smtp_codes",
    # States, totals and bookkeeping.
    "django_content_type": "app_label model",
    "django_migrations": "app name",
    "feed_reader": "feed",
    "log_feed": "feed log_ids",
    "log_recovery": "state",
    "log_recovery_rollup": "state",
    "ingest_ignored_count": "source service_name reason",
    "loki_labelledservice": "name",
    "metric_sample": "unit",
    "mobile_cause_total": "cause",
    "replay_books_audit": "findings",
    "replay_database_origin": "origin",
    "replay_outcome_total": "outcome",
    "replay_reporter": "reporter_key service_name environment",
    "replay_task_result": "outcome question error_code exception_class",
    "replay_unmatched_successes": "keys",
    "replay_seat": "name holder",
    "scheduling_heartbeat": "role",
    "scheduling_schedule": "name",
    "set_aside_log": "feed cause",
    "search_remainder": "positions",
    "vault_keyfingerprint": "fingerprint",
}


def blank_values(model: type[models.Model], *, random: Callable[[], Any] = uuid4) -> dict[str, Any]:
    """What one of the user's own rows is overwritten with."""
    listed = PERSONAL[model._meta.db_table]
    by_column = {field.column: field for field in model._meta.concrete_fields}
    blanked = [by_column[column] for column in listed.blanked.split()]
    blanks = {field.attname: None if field.null else "" for field in blanked}
    return blanks | {name: random() for name in listed.randomised.split()}


def scrubbed_columns(model: type[models.Model]) -> list[str]:
    return PERSONAL[model._meta.db_table].scrubbed.split()
