import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0007_import_sources"),
    ]

    operations = [
        migrations.AddField(
            model_name="notefile",
            name="other_fields",
            field=models.TextField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="notesfolder",
            name="set_aside_in",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="notesfolder",
            name="was_restored",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "kind",
                    models.CharField(
                        choices=[("import", "Importing"), ("clear", "Deleting"), ("erase", "Erasing")],
                        max_length=16,
                    ),
                ),
                ("plan", models.JSONField(default=dict)),
                ("count", models.PositiveIntegerField(default=0)),
                ("is_long", models.BooleanField(default=False)),
                ("step", models.CharField(blank=True, max_length=64)),
                ("percent", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error", models.TextField(blank=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="operations",
                        to="memoryapp.memory",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="RemovedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("other_fields", models.TextField(blank=True)),
                (
                    "folder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="removed_files",
                        to="memoryapp.notesfolder",
                    ),
                ),
                (
                    "note",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memoryapp.note"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RetentionClock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("trusted", models.DateTimeField()),
                ("doubted", models.DateTimeField(blank=True, null=True)),
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memoryapp.memory"
                    ),
                ),
            ],
        ),
    ]
