"""What a change's card shows."""

from dataclasses import dataclass

from django.db.models import Prefetch, QuerySet

from memoryapp.memory.describing import differences
from memoryapp.memory.undo import with_undo_state
from memoryapp.models import Change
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
        .select_related(
            "after__project",
            "after__category",
            "before__project",
            "before__category",
            "conversation",
            "batch",
            "after__replaced_by",
        )
        .prefetch_related(Prefetch("parts", Change.objects.select_related("after", "note")))
    )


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
        changes = [f"{label}: {words}" for label, words in differences(before, after)] if before else []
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
