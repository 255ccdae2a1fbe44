from django.db import migrations, models
from django.db.models import Q

STATES = [
    ("open", "Open"),
    ("pending", "Pending"),
    ("sending", "Sending"),
    ("in_doubt", "In doubt"),
    ("rejected", "Rejected"),
    ("failed", "Failed"),
    ("delivered", "Delivered"),
    ("recovered", "Recovered without replay"),
    ("superseded", "Superseded"),
    ("nothing_lost", "Nothing to recover"),
    ("dismissed", "Dismissed"),
    ("not_replayable", "Not replayable"),
]


class Migration(migrations.Migration):
    """Renames models and fields. Their tables and columns keep their names, so the database is untouched."""

    dependencies = [("replay", "0011_in_doubt_inbox")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("BooksAudit", "ConsistencyCheck"),
                migrations.RenameModel("Seat", "WorkerLease"),
                migrations.RenameField("operation", "resting", "base_state"),
                migrations.AlterField(
                    "operation",
                    "base_state",
                    models.TextField(choices=STATES, db_column="resting", default="open"),
                ),
                migrations.RemoveIndex("item", "item_by_lane"),
                migrations.RenameField("item", "lane", "ordering_key"),
                migrations.AlterField(
                    "item", "ordering_key", models.BigIntegerField(db_column="lane", null=True)
                ),
                migrations.AddIndex(
                    "item",
                    models.Index(
                        fields=["ordering_key", "happened_at", "operation"],
                        condition=Q(reserved=True, ordering_key__isnull=False),
                        name="item_by_lane",
                    ),
                ),
            ]
        )
    ]
