from typing import Any

import django.db.models.deletion
from django.db import migrations, models

from memoryapp.formats.sessions.titles import FIRST_MESSAGES, best_title
from memoryapp.text import suggest_title


def name_again(apps: Any, schema_editor: Any) -> None:
    """Titles that were drawn from a session's first message. A client's own stay, and so do chats'."""
    conversations = apps.get_model("memoryapp", "Conversation").objects.using(schema_editor.connection.alias)
    named_by_us = conversations.filter(private=False, deleted=False, expired_at=None).exclude(source="chat")
    for conversation in named_by_us:
        records = conversation.records.filter(kind="user", thread="").order_by("position")[:FIRST_MESSAGES]
        messages = [record.text for record in records if not record.data.get("replayed")]
        if conversation.title in ("", *(suggest_title(message[:2_000]) for message in messages)):
            conversations.filter(pk=conversation.pk).update(title=best_title(messages))


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0014_learning_from_history"),
    ]

    operations = [
        migrations.AddField(
            model_name="dailyusage",
            name="branch",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="branch",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.CreateModel(
            name="StoredOutline",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveBigIntegerField()),
                ("method", models.CharField(max_length=32)),
                ("content", models.JSONField()),
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outline",
                        to="memoryapp.conversation",
                    ),
                ),
            ],
        ),
        migrations.RunPython(name_again, migrations.RunPython.noop),
    ]
