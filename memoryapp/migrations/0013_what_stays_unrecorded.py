import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def hide_deleted_private_sessions(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Release 1.1 kept them as private rows with no title."""
    sessions = apps.get_model("memoryapp", "Conversation").objects.using(editor.connection.alias)
    sessions.filter(private=True, title="").exclude(external_id="").update(deleted=True)


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0012_billed_passes"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="deleted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="paused",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="withheld_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="hooksession",
            name="is_new_fork",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="RecordingGap",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.DateTimeField(blank=True, null=True)),
                ("end", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gaps",
                        to="memoryapp.project",
                    ),
                ),
            ],
        ),
        migrations.RunPython(hide_deleted_private_sessions, migrations.RunPython.noop),
    ]
