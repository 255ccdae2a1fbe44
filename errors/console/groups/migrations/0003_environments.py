from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models

# A group that the feed has seen is not new in any environment that it already has logs in.
FILL = """
UPDATE group_triage SET environments = ARRAY(
    SELECT DISTINCT CASE WHEN name IN ('', 'prod', 'live') THEN 'production' ELSE name END
    FROM log_series, lower(trim(environment)) AS name
    WHERE log_series.group_id = group_triage.group_id AND NOT is_noise
)
WHERE appeared_at IS NOT NULL;

UPDATE group_event SET environment = CASE
    WHEN 'production' = ANY (environments) THEN 'production' ELSE coalesce(environments[1], '')
END
FROM group_triage WHERE group_triage.group_id = group_event.group_id AND kind IN ('new', 'regressed');

-- Only a group with several environments needs its users' logs read.
UPDATE group_user SET environments = CASE WHEN cardinality(group_triage.environments) = 1
    THEN group_triage.environments
    ELSE ARRAY(
        SELECT DISTINCT CASE WHEN name IN ('', 'prod', 'live') THEN 'production' ELSE name END
        FROM fact_error_logs AS log, lower(trim(log.environment)) AS name
        WHERE log.user_id = group_user.user_id AND log.group_id = group_user.group_id
    )
END
FROM group_triage WHERE group_triage.group_id = group_user.group_id
"""


class Migration(migrations.Migration):
    dependencies = [("triage", "0002_users_by_logs"), ("logs", "0003_noise_and_times_of_a_series")]

    operations = [
        migrations.AddField(
            "triage", "environments", ArrayField(models.TextField(), default=list, db_default=[])
        ),
        migrations.AddField(
            "affecteduser", "environments", ArrayField(models.TextField(), default=list, db_default=[])
        ),
        migrations.AddField("groupevent", "environment", models.TextField(default="", db_default="")),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
    ]
