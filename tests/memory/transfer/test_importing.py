from datetime import date, timedelta

import pytest
from django.utils import timezone

from memoryapp.errors import Code
from memoryapp.formats.memories.auto_memory import slug_for
from memoryapp.memory.budget import meter
from memoryapp.memory.categories import live_categories
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.importing import previews, saving
from memoryapp.memory.importing.planning import plan_import, report
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.projects import add_project, current_projects, remove_project
from memoryapp.models import ImportRow
from tests.support.imports import REPLY, import_into, read, topic, zipped
from tests.support.notes import USER, save, text_of
from tests.support.refusals import refused


def texts(memory, **filters):
    return list(memory.notes.live().filter(**filters).order_by("created_at").values_list("text", flat=True))


def preview_of(memory, content):
    return previews.store_preview(memory=memory, reading=read(content), label="notes.txt")


def preferences(count, tokens):
    return [{"text": f"{number:04}" + text_of(tokens - 1), "kind": "preference"} for number in range(count)]


def test_notes_come_in_with_their_kind_date_and_source(memory):
    import_into(memory, REPLY)
    notes = memory.notes.order_by("created_at")
    assert [(note.kind, note.send, note.noted_on, note.source) for note in notes] == [
        ("preference", "always", date(2024, 11, 3), "import"),
        ("fact", "relevant", None, "import"),
        ("fact", "relevant", None, "import"),
    ]
    assert notes[1].category.is_profile


def test_importing_twice_adds_nothing(memory):
    content = zipped({"a.txt": REPLY, "-srv-kiln/memory/a.md": topic("A", "Fires at dawn.")})
    import_into(memory, content)
    revision = memory.revision
    again = import_into(memory, content)
    assert (report(again.plan)["notes"], report(again.plan)["duplicates"]) == ([], 4)
    assert (again.batch, memory.revision, memory.projects.count()) == (None, revision, 1)


def test_a_broken_pattern_or_an_over_long_line_is_named_and_costs_only_itself(memory):
    rule = f"---\ndescription: {'glazing ' * 30}\nglobs: *.py, src/[a, docs/\n---\n- Use tabs.\n- Be brief."
    line, pattern = sorted(import_into(memory, rule).plan.warnings)
    assert ("“glazing glazing" in line, "limit is 200" in line, "“src/[a”" in pattern) == (True, True, True)
    assert list(memory.notes.values_list("use_when", "paths", "send")) == [
        ("", ["*.py", "docs/"], "relevant")
    ]


def test_an_expired_memory_is_kept_and_not_sent(memory):
    import_into(memory, [{"memory": "In room 4", "expiration_date": "2020-02-08"}, {"memory": "Plays viola"}])
    assert memory.notes.get(text="In room 4").expires_on == date(2020, 2, 8)
    assert [note.text for note in memory.notes.sendable()] == ["Plays viola"]


@pytest.mark.parametrize(
    "value", ["your_client_secret_here", "YOUR-API-KEY-GOES-HERE", "paste-the-token-here", "sk-" + "x" * 24]
)
def test_a_placeholder_is_no_secret(memory, value):
    assert import_into(memory, f"# Setup\nPut this in .env:\n\n    KILN_SECRET={value}").plan.warnings == []


def test_repeats_differing_in_case_and_spacing_are_duplicates(memory):
    save(memory, "Has a cat.")
    result = report(import_into(memory, "has  A CAT.\nHas a dog.\nHAS A DOG.").plan)
    assert ([note["text"] for note in result["notes"]], result["duplicates"]) == (["Has a dog."], 2)


def test_unticking_does_not_make_a_known_note_look_new(memory):
    save(memory, "Has a cat.")
    preview = preview_of(memory, "Has a cat.\nHas a dog.")
    previews.tick_rows(preview=preview, ticked=False)
    assert [row.text for row in plan_import(preview=preview, rows=preview.rows.all()).offered] == [
        "Has a dog."
    ]


def test_an_import_takes_at_most_a_quarter_of_the_budget(memory):
    imported = import_into(memory, preferences(30, tokens=100))
    assert (meter(memory=memory).used, len(texts(memory, send="relevant"))) == (2_000, 10)
    assert "quarter" in imported.plan.warnings[0]


def test_a_nearly_full_project_leaves_less_room_and_refuses_nothing(memory):
    project = add_project(memory=memory, name="Kiln")
    for letter in "abcdefgh":
        save(memory, text_of(980, letter), project=project)
    import_into(memory, preferences(5, tokens=100))
    assert (meter(memory=memory).used, len(texts(memory, project=None))) == (100, 5)


def test_an_import_is_all_or_nothing(memory, monkeypatch):
    monkeypatch.setattr(saving.FinishedImport.objects, "create", lambda **fields: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        import_into(memory, "text,category,project\nHas a cat.,Pets,Home")
    assert [rows.count() for rows in (memory.notes, memory.projects, memory.batches)] == [0, 0, 0]


def test_categories_are_made_up_to_the_limit_and_the_rest_are_named(memory):
    imported = import_into(memory, [{"text": f"Fact {n}", "category": f"Box {n}"} for n in range(12)])
    assert (live_categories(memory).count(), texts(memory, category=None)) == (11, ["Fact 10", "Fact 11"])
    assert "Box 10, Box 11" in imported.plan.warnings[0]


def test_undo_takes_back_the_whole_import_but_not_later_edits(memory):
    save(memory, "Was here first.")
    batch = import_into(memory, "text,category,project\nOne,Pets,Home\nTwo,Tools,Shed\nThree,,").batch
    edit_note(note=memory.notes.get(text="Two"), actor=USER, text="Two, corrected")
    undone = saving.undo_import(batch)
    assert (undone.undone, undone.skipped, texts(memory)) == (2, 1, ["Was here first.", "Two, corrected"])
    assert [project.name for project in current_projects(memory)] == ["Shed"]
    assert [category.name for category in live_categories(memory)] == ["About you", "Tools"]
    with refused(Code.CANNOT_UNDO):
        saving.undo_import(batch)


def test_a_slug_finds_its_project_or_its_folder_but_never_guesses(memory, tmp_path):
    for folder in ("loom", "tea-room", "tea/room"):
        (tmp_path / folder).mkdir(parents=True)
    known = add_project(memory=memory, path="/srv/kiln.v2")
    slugs = ["-srv-kiln-v2", slug_for(f"{tmp_path}/loom"), slug_for(f"{tmp_path}/tea-room")]
    import_into(
        memory, zipped({f"{slug}/memory/a.md": topic("A", f"In {n}") for n, slug in enumerate(slugs)})
    )
    projects = [memory.notes.get(text=f"In {number}").project for number in range(3)]
    assert (projects[0], projects[1].path, projects[2].path) == (known, str(tmp_path / "loom"), "")


def test_a_team_server_does_not_look_for_a_slugs_folder(memory, tmp_path, settings):
    settings.TEAM_MODE = True
    import_into(memory, zipped({f"{slug_for(str(tmp_path))}/memory/a.md": topic("A", "Is oak.")}))
    assert memory.projects.get().path == ""


def test_the_preview_can_be_unticked_edited_merged_split_and_mapped(memory):
    project = add_project(memory=memory, name="Kiln")
    preview = preview_of(memory, "One.\nTwo.\nThree.\nFour. Five.\nSix.")
    one, two, three, four, six = preview.rows.all()
    previews.tick_rows(preview=preview, row_id=one.pk, ticked=False)
    previews.merge_rows(row=two, following=three)
    previews.split_row(row=four, text="Four.\n\nFive.")
    six.refresh_from_db()
    previews.edit_row(row=six, title="", text="Seven.", kind="lesson", noted_on=date(2025, 1, 2))
    previews.send_group_to(preview=preview, group=0, target=str(project.pk))
    assert texts(memory) == []
    saving.save_stored_import(preview)
    assert texts(memory, project=project) == ["Two.\nThree.", "Four.", "Five.", "Seven."]
    assert texts(memory, kind="lesson", noted_on=date(2025, 1, 2)) == ["Seven."]
    with refused(Code.NOT_FOUND):
        saving.save_stored_import(preview)


def test_notes_meant_for_a_project_that_was_removed_meanwhile_do_not_turn_global(memory):
    project = add_project(memory=memory, name="Kiln")
    preview = preview_of(memory, "Fires at dawn.")
    previews.send_group_to(preview=preview, group=0, target=str(project.pk))
    remove_project(project=project)
    with refused(Code.CONFLICT, "removed"):
        saving.save_stored_import(preview)


def test_ambiguous_dates_wait_for_the_user(memory):
    preview = preview_of(memory, "[03/04/2025] - Has a cat.")
    assert "03/04/2025" in plan_import(preview=preview, rows=preview.rows.all()).warnings[0]
    previews.settle_stored_dates(preview=preview, order="day-first")
    assert preview.rows.get().noted_on == date(2025, 4, 3)


def test_the_preview_warns_about_a_secret_without_repeating_it(memory):
    preview = preview_of(memory, "Has a cat.\nThe wifi password is tr0ub4dor&3")
    preview.rows.update(ticked=True)
    [warning] = plan_import(preview=preview, rows=preview.rows.all()).warnings
    assert "a password in note 2" in warning
    assert "tr0ub4dor" not in warning


def test_previews_expire_are_few_and_are_reached_by_erasing(memory):
    note = save(memory, "My ferry leaves from pier nine")
    for _ in range(previews.KEPT_PREVIEWS + 2):
        preview_of(memory, "My ferry leaves from pier nine")
    erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
    assert memory.import_previews.count() == previews.KEPT_PREVIEWS
    assert not ImportRow.objects.filter(text__contains="ferry").exists()
    memory.import_previews.update(created_at=timezone.now() - timedelta(hours=25))
    assert not previews.open_previews(memory).exists()
    previews.expire_previews()
    assert not ImportRow.objects.exists()
