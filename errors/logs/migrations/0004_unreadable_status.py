from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("logs", "0003_noise_and_times_of_a_series"),
    ]

    operations = [
        migrations.AlterField(
            model_name="errorlog",
            name="no_replay",
            field=models.TextField(
                choices=[
                    ("policy", "Its code is never replayed."),
                    ("route", "Its route is on the list of routes never to replay."),
                    ("refused", "The service refused it with 401 or 403."),
                    ("bad_status", "Its HTTP status cannot be read, so the service may have refused it."),
                    ("no_payload", "The request body was not captured."),
                    ("no_endpoint", "The log names no endpoint."),
                    (
                        "altered",
                        "The body may not be what was sent: it came through a Sentry SDK or a masked export.",
                    ),
                    ("erased", "The user's data was erased."),
                ]
            ),
        ),
    ]
