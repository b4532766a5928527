from collections import Counter
from uuid import NAMESPACE_OID, uuid5

import django.db.models.deletion
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def count_tokens_spent(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """From the receipts that are still kept."""
    database = schema_editor.connection.alias
    receipts = apps.get_model("memoryapp", "Receipt").objects.using(database).filter(delivery="taken")
    spent = Counter[str]()
    for sent in receipts.values_list("sent", flat=True).iterator():
        for row in sent:
            spent[row["id"]] += row.get("tokens", 0) if row.get("new", True) else 0
    notes = apps.get_model("memoryapp", "Note").objects.using(database)
    for note_id, tokens in spent.items():
        notes.filter(pk=note_id).update(tokens_spent=tokens)


def name_review_items_by_text(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """So that what was dismissed stays away."""
    items = apps.get_model("memoryapp", "ReviewItem").objects.using(schema_editor.connection.alias)
    for item in list(items.exclude(note=None).select_related("note", "older")):
        notes = [note for note in (item.note, item.older) if note]
        if any(note.revision > item.revision for note in notes):
            items.filter(pk=item.pk).delete()
            continue
        facts = sorted(f"{note.pk} {note.text_key}" for note in notes)
        facts += [str(notes[0].expires_on)] * (item.reason == "expired")
        new_id = uuid5(NAMESPACE_OID, " ".join([item.reason, *facts]))
        if not items.filter(pk=new_id).exists():
            items.filter(pk=item.pk).update(id=new_id)


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0012_checks"),
    ]

    operations = [
        migrations.AddField(
            model_name="importrow",
            name="has_own_send",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="invitation",
            name="invited_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="note",
            name="tokens_spent",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="reviewitem",
            name="group",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="reviewitem",
            name="is_folded",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="reviewitem",
            name="reason",
            field=models.CharField(
                choices=[
                    ("alike", "Alike"),
                    ("expired", "Expired"),
                    ("unused", "Not used for 90 days"),
                    ("long", "Long, and sent with every message"),
                    ("folder_gone", "Its project’s folder is gone"),
                    ("out_of_date", "Out of date"),
                ],
                max_length=16,
            ),
        ),
        migrations.RunPython(count_tokens_spent, migrations.RunPython.noop),
        migrations.RunPython(name_review_items_by_text, migrations.RunPython.noop),
    ]
