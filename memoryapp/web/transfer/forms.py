from datetime import tzinfo
from functools import partial

from django import forms
from django.core.files.uploadedfile import UploadedFile

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.entries import Reading
from memoryapp.formats.memories.sources import Source, read_bytes, read_sources
from memoryapp.models import Kind
from memoryapp.text import counted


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


class RowForm(forms.Form):
    """Lengths are left to the service, so that the limits and their messages live in one place."""

    title = forms.CharField(required=False)
    text = forms.CharField(required=False, widget=forms.Textarea({"rows": 6, "autofocus": True}))
    kind = forms.ChoiceField(choices=Kind)
    noted_on = forms.DateField(
        label="Date", required=False, widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    )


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
