import pytest

from memoryapp.memory.changes import Actor
from memoryapp.memory.clearing import delete_category
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import remove_project
from memoryapp.models import Origin
from tests.support.notes import USER, save, text_of
from tests.support.pages import Form

BLANK = {"kind": "preference", "when": "always", "enabled": "on", "title_follows_text": "True"}


def as_opened(note):
    """What the editor posts when nothing was touched."""
    fields = {name: getattr(note, name) for name in ("text", "title", "kind", "version")} | {
        "when": note.send
    }
    return {**fields, "project": note.project_id or "", "category": note.category_id or "", "enabled": "on"}


def test_a_new_note_keeps_every_field(pages, memory, kiln, glazes):
    fields = {"title": "Firing", "text": "Fire at cone six", "kind": "decision"}

    reply = pages.post("note-new", **fields, when="relevant", project=kiln.pk, category=glazes.pk)

    assert reply.toast == "Saved “Firing” in Kiln. Sent nowhere while it is switched off."
    assert memory.notes.filter(**fields, project=kiln, category=glazes, enabled=False, told=True).exists()


def test_the_editor_opens_on_the_scope_and_category_being_shown(pages, kiln, glazes):
    reply = pages.get("note-new", project=kiln.pk, category=glazes.pk)

    chosen = [tag["value"] for tag in reply.tags if "selected" in tag or tag.keys() >= {"checked", "value"}]
    assert chosen == ["always", "remind", str(kiln.pk), str(glazes.pk), "preference"]
    assert "Sent with every message in chats in Kiln." in reply.text


def test_an_untouched_title_comes_from_the_text(pages, memory):
    pages.post("note-new", **BLANK, text="Call me Skipper. Always.", title="Call me Sk")

    assert memory.notes.get().title == "Call me Skipper"


@pytest.mark.parametrize(
    ("typed", "faults"),
    [
        ({"text": " \n\u200b", "title": "Kept"}, ["has no text"]),
        ({"text": "Kept", "title": "  "}, ["title is empty"]),
        ({"text": "x" * 4001, "title": "y" * 121}, ["4,001 characters", "121 characters"]),
    ],
)
def test_each_fault_is_named_and_what_was_typed_stays(pages, memory, typed, faults):
    reply = pages.post("note-new", **BLANK | {"title_follows_text": "False"}, **typed)

    assert all(fault in reply.text for fault in faults)
    assert reply.value_of("title") == typed["title"]
    assert typed["text"] in reply.html
    assert not memory.notes.exists()


def test_a_browsers_line_ends_do_not_count_twice(pages, memory):
    pages.post("note-new", **BLANK, text="x\r\n" * 1999 + "xx")

    assert len(memory.notes.get().text) == 4000


def test_a_nul_is_saved_as_a_replacement_character(pages, memory):
    pages.post("note-new", **BLANK, text="Call me\x00Skipper")

    assert memory.notes.get().text == "Call me\ufffdSkipper"


def test_the_same_text_again_adds_nothing_and_says_so(pages, memory):
    save(memory, "Call me Skipper", title="Name")

    assert "“Name” already says this" in pages.post("note-new", **BLANK, text="call me  skipper").text
    assert memory.notes.count() == 1


def test_a_note_past_the_budget_of_any_project_is_refused_with_the_way_out(pages, memory, kiln):
    change_settings(memory=memory, budget=100)
    save(memory, text_of(90, "k"), project=kiln)

    refused = pages.post("note-new", **BLANK, text=text_of(20))
    assert "in Kiln would come to 110 tokens, and the budget is 100" in refused.text
    assert "Save as When relevant" in refused.text

    pages.post("note-new", **BLANK, text=text_of(20), when_relevant="true")
    assert memory.notes.get(project=None).send == "relevant"


def test_editing_one_field_leaves_the_others_alone(pages, memory, kiln, glazes):
    learner = Actor(origin=Origin.LEARNED, said_by_user=False)
    note = save(memory, "Line one\nline two", actor=learner, title="Mine", project=kiln, category=glazes)
    remove_project(project=kiln)
    kept = ("title", "text", "send", "project", "category", "noted_on", "told", "source")
    before = memory.notes.values(*kept).get()

    pages.post("note-edit", note.pk, **as_opened(note) | {"kind": "lesson", "text": "Line one\r\nline two"})

    assert memory.notes.filter(kind="lesson").values(*kept).get() == before


def test_saving_without_a_change_adds_no_version(pages, memory):
    note = save(memory, "Call me Skipper")

    assert pages.post("note-edit", note.pk, **as_opened(note)).toast == "Nothing was changed."
    assert note.versions.count() == 1


def test_saving_over_a_newer_version_shows_both_and_keeps_its_other_changes(pages, memory):
    note = save(memory, "Call me Skipper", title="Name")
    stale = as_opened(note) | {"text": "Call me Admiral"}
    edit_note(note=note, actor=USER, text="Call me Captain", title="Rank")

    reply = pages.post("note-edit", note.pk, **stale)

    assert memory.notes.get().text == "Call me Captain"
    assert "changed while you were editing" in reply.text
    assert "<del>Captain</del><ins>Admiral</ins>" in reply.html
    assert "Call me Admiral</textarea>" in reply.html
    assert (reply.value_of("version"), reply.value_of("title")) == ("2", "Rank")


def test_a_stale_tab_is_told_what_went_and_keeps_its_text(pages, memory, glazes):
    note = save(memory, "Call me Skipper")
    typed = as_opened(note) | {"text": "Call me Admiral"}
    delete_category(category=glazes, actor=USER)
    delete_note(note=note, actor=USER)

    lost_category = pages.post("note-new", **typed | {"category": glazes.pk})
    lost_note = pages.post("note-edit", note.pk, **typed)

    assert "That category was deleted" in lost_category.text
    assert "is in Recently deleted" in lost_note.text
    assert "Call me Admiral" in lost_category.text
    assert "Call me Admiral" in lost_note.text


def test_a_secret_gets_a_warning_and_is_saved_once_confirmed(pages, memory):
    text = "The staging password is tr0ub4dor&3x"

    assert "This looks like a password" in pages.post("note-draft", **BLANK, text=text).text
    assert "This looks like" not in pages.post("note-draft", **BLANK, text="Call me Skipper").text
    assert "seems to hold a secret" in pages.post("note-new", **BLANK, text=text).refusal
    pages.post("note-new", **BLANK, text=text, allow_secrets="on")
    assert memory.notes.get().text == text


def test_the_draft_says_where_the_note_will_go(pages, loom):
    def destination(**fields):
        return pages.post("note-draft", **BLANK | fields).text

    assert destination() == "Sent with every message in every chat."
    assert (
        destination(when="relevant", project=loom.pk) == "Sent when it is relevant in chats in Loom. "
        "Agents also see the whole note in their index, if it has room."
    )
    assert destination(enabled="") == "Sent nowhere while it is switched off."
    remove_project(project=loom)
    assert "no longer in the app" in destination(project=loom.pk)


EVERYTHING = {"use_when": "testing", "paths": "src/api", "commands": "git commit", "run_first": "make test"}


@pytest.mark.parametrize(
    ("when", "kept", "sentence"),
    [
        ("always", set(), "Sent with every message in every chat."),
        ("relevant", {"use_when"}, "Sent when it is relevant in every chat."),
        (
            "files",
            {"use_when", "paths"},
            "Sent when the agent opens or edits src/api, or when it",
        ),
        (
            "command",
            {"use_when", "paths", "commands", "run_first"},
            "Before git commit, the agent is stopped and reads this note, unless make test has run",
        ),
    ],
)
def test_only_what_the_answer_shows_is_said_and_saved(pages, memory, when, kept, sentence):
    typed = BLANK | EVERYTHING | {"when": when, "text": "Test first"}

    assert pages.post("note-draft", **typed).text.startswith(sentence)
    pages.post("note-new", **typed)

    note = memory.notes.get()
    assert {name for name in EVERYTHING if getattr(note, name)} == kept
    assert (note.send == "always") == (when == "always")


@pytest.mark.parametrize(("when", "asked"), [("files", "Name the folder"), ("command", "Name the command")])
def test_an_answer_without_its_files_or_command_is_refused(pages, memory, when, asked):
    for view in ("note-draft", "note-new"):
        assert asked in pages.post(view, **BLANK | {"when": when}, text="Test first").text
    assert not memory.notes.exists()


@pytest.mark.parametrize("send", ["always", "relevant"])
def test_a_note_with_more_than_one_answer_covers_keeps_it_all(pages, memory, send):
    note = save(memory, "Test first", send=send, use_when="testing", paths=["db/"], commands=["git commit"])

    assert pages.post("note-edit", note.pk, **Form(pages.get("note-edit", note.pk).html).values).toast == (
        "Nothing was changed."
    )


def test_a_pasted_full_path_is_taken_from_the_top_of_the_project(pages, memory, kiln):
    pages.post("note-new", **BLANK | {"when": "files"}, text="Hot", paths="/studio/kiln/src", project=kiln.pk)

    assert memory.notes.get().paths == ["/src"]
