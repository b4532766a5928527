from datetime import tzinfo
from functools import partial
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.entries import Reading
from memoryapp.formats.memories.sources import Source, read_bytes, read_sources
from memoryapp.memory.importing.planning import Plan
from memoryapp.memory.importing.scopes import NEW
from memoryapp.memory.locating import unsaved_project
from memoryapp.memory.notes import content_of
from memoryapp.models import ImportRow, Note, Send
from memoryapp.text import counted
from memoryapp.web.memory.note_form import NoteForm, day_field


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SourceForm(forms.Form):
    text = forms.Field(
        label="Paste the reply, or any list of memories",
        required=False,
        widget=forms.Textarea(
            {"rows": 8, "placeholder": "## Preferences\n[2025-06-01] - Answer in short paragraphs."}
        ),
    )
    uploads = forms.Field(label="Or choose files", required=False, widget=ManyFilesInput({"multiple": True}))
    # An upload carries only its last name. For a folder, the page sends each file's path here, one a line.
    paths = forms.Field(required=False, widget=forms.HiddenInput)

    def read(self, zone: tzinfo) -> tuple[Reading, str]:
        """What it holds, and what to call it."""
        text: str = self["text"].data or ""
        uploads: list[UploadedFile[bytes]] = self["uploads"].data
        if text.strip() and uploads:
            raise Refusal(Code.INVALID, "There is both text and a file. Import one at a time.")
        if not text.strip() and not uploads:
            raise Refusal(Code.INVALID, "Paste some text, or choose a file.")
        if not uploads:
            return read_bytes(text.encode(errors="replace"), zone=zone), "Pasted text"
        names: list[str] = (self["paths"].data or "").splitlines()
        if len(names) != len(uploads):
            names = [file.name or "" for file in uploads]
        sources = [
            Source(name, partial(file.open, "rb"), file.size or 0)
            for name, file in zip(names, uploads, strict=True)
        ]
        label = (uploads[0].name or "") if len(uploads) == 1 else counted(len(uploads), "file")
        return read_sources(sources, zone=zone), label


class RowForm(NoteForm):
    """The file's notes get their scope together, and their categories from the file."""

    noted_on = day_field("Date")

    def __init__(self, data: Any, *, row: ImportRow, plan: Plan) -> None:
        memory, groups = row.preview.memory, row.preview.groups
        note = Note(memory=memory, project=plan.projects.get(row.group), **content_of(row))
        if note.project is None and groups and (group := groups[row.group])["target"] == NEW:
            note.project = unsaved_project(memory, group["path"] or group["name"])
        # A row that is not ticked has no place in the plan yet.
        note.send = plan.sends.get(row.pk) or row.send or row.preview.send or Send.RELEVANT
        super().__init__(data, note=note, initial={"noted_on": row.noted_on}, auto_id="row-%s")
        self.fields["project"].widget = forms.HiddenInput()
        del self.fields["category"]


class SplitForm(forms.Form):
    text = forms.CharField(
        required=False,
        help_text="An empty line starts a new note.",
        widget=forms.Textarea({"rows": 10, "autofocus": True}),
    )


class FolderForm(forms.Form):
    path = forms.CharField(
        label="Folder",
        help_text="It is made if need be. Markdown files that it already holds become notes.",
        error_messages={"required": "Enter the folder's path."},
        widget=forms.TextInput({"placeholder": "~/Documents/memory", "spellcheck": "false"}),
    )
