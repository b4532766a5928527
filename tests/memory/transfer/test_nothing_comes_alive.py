"""An import neither drops a rule as known, nor has notes sent that were not."""

import pytest

from memoryapp.memory.exporting import export_markdown
from memoryapp.memory.importing.saving import undo_import
from memoryapp.memory.projects import add_project, remove_project
from tests.support.imports import import_into
from tests.support.notes import save


@pytest.mark.parametrize(
    "content",
    [
        "Never:\n- Use tabs",
        "Niemals:\n- Use tabs",
        "# Never\nUse tabs\n## Style\n- Be brief",
        [{"key": "never", "value": "Use tabs"}],
    ],
)
def test_a_rule_under_a_heading_is_not_the_rule_without_it(memory, content):
    import_into(memory, "Use tabs")
    import_into(memory, content)
    assert memory.notes.filter(text__endswith="Use tabs").count() == 2


def test_a_removed_projects_notes_stay_unsent(memory, outsider):
    shop = add_project(memory=memory, path="/srv/shop")
    save(memory, "Uses the old queue", project=shop)
    save(memory, "Likes tea")
    remove_project(project=shop)
    exported = export_markdown(memory)
    for each in (memory, outsider):
        import_into(each, exported)
        assert each.notes.count() == 2
        assert [note.text for note in each.notes.sendable()] == ["Likes tea"]


def test_an_import_that_was_undone_can_be_made_again(memory, outsider):
    save(outsider, "Uses a queue", project=add_project(memory=outsider, path="/srv/shop"))
    undo_import(import_into(memory, export_markdown(outsider)).batch)
    import_into(memory, export_markdown(outsider))
    assert memory.notes.sendable().count() == 1
