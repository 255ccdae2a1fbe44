import django.contrib.postgres.fields
import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import errors.base.access.models
import errors.base.vault.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Application",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.SlugField(
                        help_text="Used in URLs and commands.", unique=True, verbose_name="short name"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "languages",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=20,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^[a-z]{2,3}(-[a-z0-9]{2,8})*\\Z",
                                    "Use a lower-case tag such as ru or pt-br.",
                                )
                            ],
                        ),
                        default=errors.base.access.models.default_languages,
                        help_text="The languages of the error directory. The first is the default.",
                        size=50,
                        verbose_name="languages",
                    ),
                ),
                (
                    "hosts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=253,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^[a-z0-9.-]+\\Z", "Use a lower-case host name without a scheme or port."
                                )
                            ],
                        ),
                        blank=True,
                        default=list,
                        help_text="Phones that ask for the directory at one of these names get this application's.",
                        size=None,
                        verbose_name="host names",
                    ),
                ),
                (
                    "path_prefix",
                    models.CharField(
                        blank=True,
                        default="/api/v1",
                        help_text="Removed from a request's path to give its route.",
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^(/[^/\\s]+)+\\Z", "Start with a slash and do not end with one."
                            )
                        ],
                        verbose_name="path prefix",
                    ),
                ),
                (
                    "never_replay_routes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=200,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^[/*]", "Start with a slash or an asterisk."
                                )
                            ],
                        ),
                        blank=True,
                        default=errors.base.access.models.default_never_replay,
                        help_text="An asterisk matches anything. New logs from these routes keep no original.",
                        size=None,
                        verbose_name="routes never to replay",
                    ),
                ),
                (
                    "masked_keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100),
                        blank=True,
                        default=list,
                        help_text="Field names to mask in new logs, besides passwords, tokens and the like.",
                        size=200,
                        verbose_name="extra keys to mask",
                    ),
                ),
                (
                    "masked_patterns",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=500),
                        blank=True,
                        default=list,
                        help_text="RE2 regular expressions. Text that matches is masked in new logs.",
                        size=50,
                        verbose_name="extra patterns to mask",
                    ),
                ),
                (
                    "hash_key",
                    errors.base.vault.fields.SealedField(default=errors.base.access.models.new_hash_key),
                ),
            ],
            options={
                "verbose_name": "application",
                "verbose_name_plural": "applications",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="RateWindow",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("used", models.BigIntegerField()),
                ("ends_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("engineer", "Engineer"),
                            ("operator", "Operator"),
                            ("editor", "Editor"),
                            ("admin", "Admin"),
                            ("ingest", "Ingest"),
                            ("mobile", "Mobile"),
                            ("metrics", "Metrics"),
                        ],
                        max_length=20,
                    ),
                ),
                ("hint", models.CharField(max_length=20)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="access.application",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("actor", models.CharField(max_length=200)),
                ("action", models.CharField(max_length=100)),
                ("subject", models.CharField(max_length=300)),
                (
                    "before",
                    models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder, null=True),
                ),
                (
                    "after",
                    models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder, null=True),
                ),
                ("reason", models.TextField()),
                ("correlation_id", models.CharField(max_length=256)),
                (
                    "application",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.application",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["application", "-id"], name="audit_newest")],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("engineer", "Engineer"),
                            ("operator", "Operator"),
                            ("editor", "Editor"),
                            ("admin", "Admin"),
                            ("ingest", "Ingest"),
                            ("mobile", "Mobile"),
                            ("metrics", "Metrics"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="access.application",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "application", "role"), name="role_held_once")
                ],
            },
        ),
    ]
