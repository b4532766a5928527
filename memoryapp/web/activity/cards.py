"""What a change's card shows."""

from dataclasses import dataclass

from django.db.models import Prefetch, QuerySet

from memoryapp.memory.undo import with_undo_state
from memoryapp.models import Change, NoteState, Proposal
from memoryapp.text import suggest_title

LONG_TEXT_CHARACTERS = 600
LONG_TEXT_LINES = 8
ICONS = {"added": "bookmark", "updated": "edit", "deleted": "trash", "restored": "undo"}
ONCE_UNDONE = {
    "added": "No longer remembered",
    "updated": "Undone",
    "deleted": "Remembered again",
    "restored": "No longer remembered",
}


def for_cards(changes: QuerySet[Change]) -> QuerySet[Change]:
    return (
        with_undo_state(changes)
        .select_related("after__project", "after__category", "conversation", "batch", "after__replaced_by")
        .prefetch_related(Prefetch("parts", Change.objects.select_related("after", "note")))
    )


def differences(old: NoteState, new: NoteState | Proposal) -> list[str]:
    """What changes besides the text, in words."""
    renamed = new.title not in (old.title, suggest_title(new.text))
    new_folder = new.project_path if isinstance(new, Proposal) else ""
    scope = new.project.name if new.project else new_folder or "Global"
    candidates = [
        (renamed, f"Title: {old.title} → {new.title}"),
        (old.project_id != new.project_id or bool(new_folder), f"Scope: {scope}"),
        (old.category_id != new.category_id, f"Category: {new.category.name if new.category else 'none'}"),
        (old.kind != new.kind, f"Kind: {new.get_kind_display()}"),
        (old.send != new.send, f"Sent: {new.get_send_display()}"),
        (old.enabled != new.enabled, "Switched on" if new.enabled else "Switched off"),
        (old.use_when != new.use_when, f"Use when: {new.use_when or 'none'}"),
        (old.paths != new.paths, f"Applies to files: {', '.join(new.paths) or 'none'}"),
        (old.expires_on != new.expires_on, f"Last day: {new.expires_on or 'none'}"),
    ]
    return [words for differs, words in candidates if differs]


@dataclass(frozen=True)
class Card:
    change: Change
    # For a batch, which Activity shows as one card.
    batch_size: int = 0

    @property
    def icon(self) -> str:
        return ICONS[self.change.action]

    @property
    def own_title(self) -> str:
        after = self.change.after
        return "" if after.title == suggest_title(after.text) else after.title

    @property
    def old_text(self) -> str:
        before = self.change.before
        return before.text if before and before.text != self.change.after.text else ""

    @property
    def is_long(self) -> bool:
        """Such a text scrolls inside its card, so that one note cannot fill the page."""
        text = self.old_text + self.change.after.text
        return len(text) > LONG_TEXT_CHARACTERS or text.count("\n") > LONG_TEXT_LINES

    @property
    def other_changes(self) -> list[str]:
        before = self.change.before
        after = self.change.after
        changes = differences(before, after) if before else []
        if before and before.replaced_by_id != after.replaced_by_id:
            successor = after.replaced_by
            changes.append(
                f"Replaced by “{successor.title or 'an erased note'}”" if successor else "No longer replaced"
            )
        return changes

    @property
    def replaced(self) -> list[str]:
        """The texts of the other notes that this change replaced."""
        return [
            part.after.text
            for part in self.change.parts.all()
            if part.after.replaced_by_id and part.after.text
        ]

    @property
    def undone_as(self) -> str:
        if not hasattr(self.change, "undone_by"):
            return ""
        # What it replaced is remembered again, so "No longer remembered" would be half the story.
        return "Undone" if self.replaced else ONCE_UNDONE[self.change.action]
