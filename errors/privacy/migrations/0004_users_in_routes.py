"""Ingest now takes a log's own user id out of its route and screen. This does so for the stored series."""

from django.db import migrations

# One index look-up for each word.
IS_USER = """
    length(word) > 2
    AND lower(word) NOT IN ('admin', 'api', 'app', 'guest', 'service', 'system', 'test', 'user')
    AND EXISTS (SELECT FROM group_user WHERE group_id = series.group_id AND user_id = word)
"""
# An erasure that is under way finds its blanked logs through their series, so those are left to it.
NOT_BEING_ERASED = """
    NOT EXISTS (
        SELECT FROM privacy_erasure
        WHERE finished_at IS NULL AND application_id = series.application_id AND EXISTS (
            SELECT FROM fact_error_logs WHERE series_id = series.id AND no_replay = 'erased'
        )
    )
"""
# A route with a user's id made a group for that user alone.
ROUTES = f"""
WITH found AS (
    SELECT DISTINCT ON (id) id, group_id, application_id, service_name, place - 1 AS segment,
        array_to_string(array_replace(string_to_array(route, '/'), word, '{{id}}'), '/') AS route
    FROM log_series AS series, string_to_table(route, '/') WITH ORDINALITY AS words (word, place)
    WHERE {IS_USER} AND {NOT_BEING_ERASED}
        AND NOT EXISTS (SELECT FROM group_user WHERE group_id = series.group_id AND user_id <> word)
    ORDER BY id, place
), groups AS (
    UPDATE log_group SET route = found.route FROM found WHERE log_group.id = found.group_id
), series AS (
    UPDATE log_series SET route = found.route FROM found WHERE log_series.id = found.id
)
INSERT INTO ingest_user_route (id, application_id, service_name, route, segment)
SELECT hashtextextended(concat_ws(' ', application_id, segment, route, service_name), 0),
    application_id, service_name, route, segment
FROM found
ON CONFLICT DO NOTHING
"""
SCREENS = f"""
UPDATE log_series SET screen = replace(screen, word, '{{id}}')
FROM (
    SELECT id, word FROM log_series AS series, regexp_split_to_table(screen, '[/\\s:=?&()]') AS word
    WHERE {IS_USER} AND {NOT_BEING_ERASED}
) AS found
WHERE log_series.id = found.id
"""


class Migration(migrations.Migration):
    dependencies = [("privacy", "0003_erased_ids"), ("triage", "0002_users_by_logs")]

    operations = [migrations.RunSQL([ROUTES, SCREENS], migrations.RunSQL.noop)]
