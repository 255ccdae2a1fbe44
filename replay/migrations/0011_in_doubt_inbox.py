from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("replay", "0010_edits_are_revisions"),
    ]

    operations = [
        migrations.CreateModel(
            name="OperationInDoubt",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("replay.operation",),
        ),
    ]
