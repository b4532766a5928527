import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0013_note_costs_and_review_groups"),
    ]

    operations = [
        migrations.CreateModel(
            name="HistoryReading",
            fields=[
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memoryapp.conversation",
                    ),
                ),
                ("pages", models.JSONField(default=list)),
                ("given", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="RepeatProgress",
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
                ("marks", models.JSONField(default=dict)),
            ],
        ),
        migrations.AddField(
            model_name="memory",
            name="told_of_unread",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="proposal",
            name="said_in",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="hold",
            field=models.CharField(
                blank=True,
                choices=[
                    ("no_quote", "The quote is not in any message of yours."),
                    ("unsupported", "The quote does not seem to ask for this."),
                    ("in_doubt", "The words around the quote may change its meaning."),
                    ("too_many", "This agent has changed many notes in a short time."),
                    ("told", "It would change a note that you wrote or asked for."),
                    ("turned_down", "You deleted or denied something like this before."),
                    ("erased", "You have erased notes since this was said, and it may be one of them."),
                    ("conflict", "It may repeat or contradict a note that you have."),
                    ("review", "This is a fix for something in Review."),
                    ("loose_match", "This note matches the description only in part."),
                    ("title", "Its title may say something else than its text."),
                    ("figure", "It may hold a figure from your data, or a business definition."),
                    ("check", "It adds, changes or ends a check on commands."),
                    ("history", "It was learned from your earlier conversations."),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="Quote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField(default=0)),
                ("said_at", models.DateTimeField(blank=True, null=True)),
                ("text", models.TextField()),
                (
                    "conversation",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="quotes",
                        to="memoryapp.conversation",
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="quotes",
                        to="memoryapp.proposal",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Repeat",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("folder", models.CharField(blank=True, max_length=1024)),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="repeats",
                        to="memoryapp.memory",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memoryapp.project",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Saying",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("said_at", models.DateTimeField()),
                ("typicality", models.FloatField(default=0)),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sayings",
                        to="memoryapp.conversation",
                    ),
                ),
                (
                    "repeat",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sayings",
                        to="memoryapp.repeat",
                    ),
                ),
            ],
        ),
    ]
