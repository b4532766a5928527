import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0009_log_folders"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReviewItem",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("alike", "Alike"),
                            ("expired", "Expired"),
                            ("unused", "Not sent for 90 days"),
                            ("long", "Long, and sent with every message"),
                            ("folder_gone", "Its project’s folder is gone"),
                        ],
                        max_length=16,
                    ),
                ),
                ("revision", models.PositiveBigIntegerField(default=0)),
                ("cost", models.FloatField()),
                ("dismissed", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="ReviewProgress",
            fields=[
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memoryapp.memory",
                    ),
                ),
                ("revision", models.BigIntegerField(default=-1)),
                ("model", models.CharField(blank=True, max_length=1024)),
                ("day", models.DateField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ReviewReading",
            fields=[
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="review_reading",
                        serialize=False,
                        to="memoryapp.agent",
                    ),
                ),
                ("read_at", models.DateTimeField()),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="note",
            name="one_global_note_per_text",
        ),
        migrations.RemoveConstraint(
            model_name="note",
            name="one_project_note_per_text",
        ),
        migrations.AddField(
            model_name="change",
            name="part_of",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="parts",
                to="memoryapp.change",
            ),
        ),
        migrations.AddField(
            model_name="note",
            name="replaced_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="replaced_%(class)ss",
                to="memoryapp.note",
            ),
        ),
        migrations.AddField(
            model_name="noteversion",
            name="replaced_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="replaced_%(class)ss",
                to="memoryapp.note",
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="replaces",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="hold",
            field=models.CharField(
                blank=True,
                choices=[
                    ("no_quote", "The quote is not in any message of yours."),
                    ("unsupported", "The quote does not seem to ask for this."),
                    ("in_doubt", "Your whole sentence may mean something else."),
                    ("too_many", "This agent has changed many notes in a short time."),
                    ("told", "It would change a note that you wrote or asked for."),
                    ("turned_down", "You deleted or denied something like this before."),
                    ("erased", "You have erased notes since this was said, and it may be one of them."),
                    ("conflict", "It may repeat or contradict a note that you have."),
                    ("review", "This is a fix for something in Review."),
                    ("loose_match", "This note matches the description only in part."),
                ],
                max_length=16,
            ),
        ),
        migrations.AddConstraint(
            model_name="note",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted_at", None), ("project", None), ("replaced_by", None)),
                fields=("memory", "text_key"),
                name="one_global_note_per_text",
            ),
        ),
        migrations.AddConstraint(
            model_name="note",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted_at", None), ("replaced_by", None)),
                fields=("project", "text_key"),
                name="one_project_note_per_text",
            ),
        ),
        migrations.AddField(
            model_name="reviewitem",
            name="memory",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="review_items",
                to="memoryapp.memory",
            ),
        ),
        migrations.AddField(
            model_name="reviewitem",
            name="note",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memoryapp.note",
            ),
        ),
        migrations.AddField(
            model_name="reviewitem",
            name="older",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memoryapp.note",
            ),
        ),
        migrations.AddField(
            model_name="reviewitem",
            name="project",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memoryapp.project",
            ),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(fields=["memory", "dismissed", "-cost", "id"], name="review_by_cost"),
        ),
    ]
