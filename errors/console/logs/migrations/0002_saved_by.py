from django.db import migrations, models

# Until now, only the audit log said who saved a view.
FILL = """
UPDATE saved_view SET saved_by = latest.actor
FROM (
    SELECT DISTINCT ON (application_id, subject) application_id, subject, actor
    FROM access_auditentry WHERE action = 'view.save' ORDER BY application_id, subject, id DESC
) AS latest
WHERE latest.application_id = saved_view.application_id AND latest.subject = saved_view.name
"""


class Migration(migrations.Migration):
    dependencies = [("access", "0001_initial"), ("console", "0001_initial")]

    operations = [
        migrations.AddField(model_name="savedview", name="saved_by", field=models.TextField(db_default="")),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
    ]
