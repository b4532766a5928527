import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0011_release_1_2"),
    ]

    operations = [
        migrations.AddField(
            model_name="hooksession",
            name="progress",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="importrow",
            name="commands",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="importrow",
            name="on_match",
            field=models.CharField(
                choices=[("remind", "Remind"), ("block", "Block")], default="remind", max_length=8
            ),
        ),
        migrations.AddField(
            model_name="importrow",
            name="run_first",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="note",
            name="commands",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="note",
            name="on_match",
            field=models.CharField(
                choices=[("remind", "Remind"), ("block", "Block")], default="remind", max_length=8
            ),
        ),
        migrations.AddField(
            model_name="note",
            name="run_first",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="noteversion",
            name="commands",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="noteversion",
            name="on_match",
            field=models.CharField(
                choices=[("remind", "Remind"), ("block", "Block")], default="remind", max_length=8
            ),
        ),
        migrations.AddField(
            model_name="noteversion",
            name="run_first",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="proposal",
            name="commands",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="proposal",
            name="on_match",
            field=models.CharField(
                choices=[("remind", "Remind"), ("block", "Block")], default="remind", max_length=8
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="run_first",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.CreateModel(
            name="Stop",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("tool_use_id", models.CharField(blank=True, max_length=255)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("unconfirmed", "The hook ended before the client took the stop"),
                            ("open", "The agent has not tried again yet"),
                            ("read", "The agent read the note"),
                            ("followed", "The agent did as the note asks"),
                            ("went_ahead", "The agent went ahead unchanged"),
                            ("gave_up", "The agent gave up the command"),
                        ],
                        default="unconfirmed",
                        max_length=16,
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stops",
                        to="memoryapp.conversation",
                    ),
                ),
                (
                    "note",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="stops", to="memoryapp.note"
                    ),
                ),
                (
                    "receipt",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="stops",
                        to="memoryapp.receipt",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.AddField(
            model_name="agent", name="sees_commands", field=models.BooleanField(default=False)
        ),
        migrations.CreateModel(
            name="SettingChange",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revision", models.PositiveBigIntegerField()),
                ("description", models.CharField(max_length=255)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="setting_changes",
                        to="memoryapp.memory",
                    ),
                ),
            ],
            options={"abstract": False},
        ),
        migrations.AddField(
            model_name="hooksession", name="instruction_files", field=models.JSONField(blank=True, null=True)
        ),
    ]
