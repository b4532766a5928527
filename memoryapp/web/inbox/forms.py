from typing import Any, cast
from uuid import UUID

from django import forms
from django.http import QueryDict

from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.plans import Edits, Plan
from memoryapp.text import tidy
from memoryapp.web.memory.note_form import NoteForm, Places


class NoteAtVersionField(forms.CharField):
    """A note's id and the version that was on screen, as ID:VERSION."""

    def clean(self, value: Any) -> tuple[UUID, int] | None:
        note_id, _, version = (value or "").partition(":")
        try:
            return (UUID(note_id), int(version)) if value else None
        except ValueError:
            raise forms.ValidationError("Choose Replace or Keep both.") from None


class ProposalForm(NoteForm):
    replace = NoteAtVersionField(required=False)

    def __init__(self, data: Any = None, *, plan: Plan, places: Places) -> None:
        proposal = plan.proposal
        # A form may have been opened before the folder became a project.
        offers_folder = data is not None or all(
            p.path != proposal.project_path for p in places.projects.values()
        )
        super().__init__(
            data,
            note=plan.note,
            places=places,
            folder=proposal.project_path if offers_folder else "",
            initial={"version": proposal.note.version if proposal.note else None},
            auto_id=f"proposal-{proposal.pk}-%s",
        )
        self.fields["text"].widget.attrs["autofocus"] = False

    def edits(self) -> Edits:
        """The fields that were sent. Those that weren't stay as proposed."""
        if not self.is_valid():
            raise Refusal(Code.INVALID, " ".join(str(errors[0]) for errors in self.errors.values()))
        return cast(Edits, self.values())

    def own_edits(self) -> Edits:
        """Those in which the user has departed from the plan that the form was made for."""
        edits: dict[str, Any] = dict(self.edits())
        if "text" in edits:
            edits["text"] = tidy(edits["text"])
        return cast(
            Edits, {name: value for name, value in edits.items() if value != getattr(self.note, name)}
        )


def read_selection(data: QueryDict) -> tuple[bool, set[UUID]]:
    """Whether to allow, and which proposals."""
    try:
        ids = {UUID(value) for value in data.getlist("selected")}
    except ValueError:
        ids = set()
    if not ids or data.get("decision") not in ("allow", "deny"):
        raise Refusal(Code.INVALID, "Select some proposals, then choose Allow or Deny.")
    return data["decision"] == "allow", ids
