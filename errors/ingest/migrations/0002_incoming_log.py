from django.db import migrations

CREATE = """
CREATE TYPE incoming_log AS (
    key bytea, title text, series_status smallint,
    application_id bigint, group_id bigint, series_id bigint, received_at timestamptz, "timestamp" timestamptz,
    fingerprint uuid, http_status smallint, source text, no_replay text, bad_timestamp text, route text,
    headers text, extra text, payload bytea, original bytea, service_name text, error_code text,
    correlation_id text, user_id text, method text, endpoint text, content_type text, idempotency_key text,
    exception_class text, environment text, release text, screen text, event_id text, trace_id text,
    replay_id text, message text, stack_trace text
)
"""


class Migration(migrations.Migration):
    dependencies = [("ingest", "0001_initial")]

    operations = [migrations.RunSQL(CREATE, "DROP TYPE incoming_log")]
