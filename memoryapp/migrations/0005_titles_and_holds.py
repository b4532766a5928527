from typing import Any

from django.db import migrations, models

from memoryapp.text import title_for


def correct_titles(apps: Any, schema_editor: Any) -> None:
    """A title that still shows an earlier version's text is drawn again, in versions too, so that Undo holds."""
    notes, versions, vectors = (
        apps.get_model("memoryapp", name).objects.using(schema_editor.connection.alias)
        for name in ("Note", "NoteVersion", "NoteVector")
    )
    for note_id, current in list(notes.filter(version__gt=1, erased_at=None).values_list("pk", "version")):
        history = versions.filter(note=note_id)
        texts_by_title: dict[str, list[str]] = {}
        for number, title, text in list(history.order_by("number").values_list("number", "title", "text")):
            earlier = texts_by_title.setdefault(title, [])
            if (corrected := title_for(text, title=title, earlier=earlier)) != title:
                history.filter(number=number).update(title=corrected)
                if number == current:
                    notes.filter(pk=note_id).update(title=corrected)
                    vectors.filter(note=note_id).delete()
            earlier.append(text)


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0004_index_and_delivery"),
    ]

    operations = [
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
                    ("told", "This note is in your own words."),
                    ("turned_down", "You deleted or denied something like this before."),
                    ("erased", "You have erased notes since this was said, and it may be one of them."),
                    ("conflict", "It may repeat or contradict a note that you have."),
                    ("loose_match", "This note matches the description only in part."),
                ],
                max_length=16,
            ),
        ),
        migrations.RunPython(correct_titles, migrations.RunPython.noop),
    ]
