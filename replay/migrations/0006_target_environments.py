import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0002_tenant_headers"),
        ("replay", "0005_work_of_an_operation"),
    ]

    operations = [
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "operation",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="replay.operation",
                    ),
                ),
                ("attempts", models.IntegerField()),
                ("times_asked", models.IntegerField()),
                ("due_at", models.DateTimeField()),
            ],
            options={
                "db_table": "replay_question",
            },
        ),
        migrations.RemoveConstraint(
            model_name="target",
            name="target_per_service",
        ),
        migrations.AddField(
            model_name="target",
            name="anonymous_paths",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=500),
                blank=True,
                default=list,
                help_text="With credentials, a request that has no user is sent only to these paths.",
                size=200,
                verbose_name="paths open to anonymous requests",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="applied_path",
            field=models.CharField(
                blank=True,
                help_text="Such as /errata/applied. Errata asks there about operations in doubt.",
                max_length=500,
                verbose_name="path that says what was applied",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="ask_failure",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="target",
            name="asked_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="target",
            name="ca_certificates",
            field=models.TextField(
                blank=True,
                help_text="In PEM. If given, only these are trusted.",
                max_length=100000,
                verbose_name="CA certificates",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="environments",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=512),
                blank=True,
                default=list,
                help_text="Separated by commas. Empty takes production, prod, live and logs with none.",
                size=100,
                verbose_name="environments",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="extra_headers",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=100),
                blank=True,
                default=list,
                help_text="Content, Accept, conditional, version and tenant headers always go. Name any others.",
                size=50,
                verbose_name="more headers to send",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="failure_rules",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=500),
                blank=True,
                default=list,
                help_text='One to a line, such as /ok = false, /status != "done" or contains <Fault>.',
                size=20,
                verbose_name="signs of failure in a 2xx answer",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="needs_approval",
            field=models.BooleanField(
                default=False,
                help_text="A job or an edit waits until someone other than its author approves it.",
                verbose_name="a second person approves",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="replay_reads",
            field=models.BooleanField(
                default=False,
                help_text="For a service where a GET does work.",
                verbose_name="replay reads too",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="serves_hosts",
            field=models.BooleanField(
                default=False,
                help_text="The original Host header goes with the request, and tells tenants apart.",
                verbose_name="serves several hosts",
            ),
        ),
        migrations.AddConstraint(
            model_name="target",
            constraint=models.UniqueConstraint(
                fields=("application", "service_name", "kind", "environments"), name="target_per_environment"
            ),
        ),
    ]
