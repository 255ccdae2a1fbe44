from django.apps.registry import Apps
from django.db import migrations

PRODUCTION = {"production", "prod", "live"}


def name_environments(apps: Apps, schema_editor: object) -> None:
    """A target used to take every log of its service."""
    series = apps.get_model("logs", "LogSeries").objects
    for target in apps.get_model("replay", "Target").objects.filter(kind="http"):
        rows = series.filter(application_id=target.application_id, service_name=target.service_name)
        names = rows.values_list("environment", flat=True).distinct()
        seen = {name.strip().lower(): name.strip() for name in sorted(names)}
        kept = seen.keys() if len(seen) == 1 else seen.keys() & PRODUCTION
        # Only an empty list takes logs that name no environment, and it takes production's too.
        if "" not in seen:
            target.environments = sorted(seen[name] for name in kept)
            target.save(update_fields=["environments"])


class Migration(migrations.Migration):
    dependencies = [("logs", "0001_initial"), ("replay", "0006_target_environments")]

    operations = [migrations.RunPython(name_environments, migrations.RunPython.noop)]
