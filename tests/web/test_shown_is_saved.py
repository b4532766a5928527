"""Whatever is proposed and chosen, the note that is saved is the one that was shown."""

import random
from datetime import date

import pytest
from django.db import transaction

from memoryapp.memory.agents.writes import remember, update
from memoryapp.memory.categories import add_category
from memoryapp.memory.notes import edit_note
from memoryapp.memory.projects import add_project
from memoryapp.models import Note
from tests.support.notes import USER, save
from tests.support.pages import Form, Pages
from tests.support.talk import Talk, configure

TEXTS = [f"Export result tables as {kind}." for kind in ("CSV", "TSV", "Parquet", "JSON")]
PAST, FUTURE = date(2020, 1, 1), date(2999, 1, 1)


@pytest.fixture
def places(memory):
    quiet = add_category(memory=memory, name="Quiet", auto_recall=False)
    return [None, add_category(memory=memory, name="Style"), quiet], [
        None,
        add_project(memory=memory, name="Kiln"),
    ]


def some_fields(dice, places, share=0.4):
    options = {
        "title": ["Formats", "Exports"],
        "kind": ["fact", "preference", "lesson"],
        "send": ["always", "relevant"],
        "use_when": ["exporting", "reporting"],
        "paths": [["out/**"], ["*.sql", "db/**"]],
        "expires_on": [PAST, FUTURE, FUTURE],
        "category": places[0],
        "project": places[1],
    }
    return {name: dice.choice(values) for name, values in options.items() if dice.random() < share}


def some_proposal(dice, memory, places):
    """With notes that it may name, repeat or resemble, and that may change while it waits."""
    notes = [save(memory, text, **some_fields(dice, places)) for text in dice.sample(TEXTS[:2], 2)]
    caller, fields = Talk(memory).caller, some_fields(dice, places)
    if (way := dice.choice(["save", "save", "update", "replace"])) == "update":
        outcome = update(caller=caller, note=notes[0], **fields | dice.choice([{}, {"text": TEXTS[2]}]))
    elif way == "replace":
        text = dice.choice(TEXTS[1:3])
        replaces = [note for note in notes if note.text == TEXTS[0]]
        fields["project"] = replaces[0].project
        outcome = remember(caller=caller, text=text, replaces=replaces, **fields)
    else:
        outcome = remember(caller=caller, text=TEXTS[2], **fields)
    if dice.random() < 0.3:
        edit_note(note=notes[0], actor=USER, **some_fields(dice, places))
    return outcome.proposal


def as_form(note):
    return {
        "text": note.text,
        "when": note.send,
        "kind": note.kind,
        "use_when": note.use_when,
        "paths": ", ".join(note.paths),
        "expires_on": str(note.expires_on or ""),
        "category": str(note.category_id or ""),
        "project": str(note.project_id or ""),
    }


def in_sight(form):
    values = {name: form.values[name] for name in as_form(Note())}
    hidden = {"always": {"use_when", "paths"}, "relevant": {"paths"}, "files": set()}[values["when"]]
    values["when"] = "always" if values["when"] == "always" else "relevant"
    return values | dict.fromkeys(hidden - set(form.values["also"].split()), "")


def each_proposal(memory, places, count):
    for seed in range(count):
        with transaction.atomic():
            memory.refresh_from_db()
            dice = random.Random(seed)
            if proposal := some_proposal(dice, memory, places):
                yield seed, dice, proposal
            transaction.set_rollback(True)


def test_the_page_saves_what_its_form_shows(memory, owner_client, places):
    pages, saved, replaced = Pages(owner_client), 0, 0
    for seed, dice, proposal in each_proposal(memory, places, 60):
        form = Form(pages.get("proposal", proposal.pk).html)
        for _ in range(dice.randrange(4)):
            name = dice.choice(["text", "use_when", "category", "project", "when", *["replace"] * 4])
            typed = {"text": TEXTS[3:], "use_when": ["", "typing"], "when": ["always", "relevant"]}
            if choices := typed.get(name) or form.options.get(name):
                form.values[name] = dice.choice(choices)
                if name == "replace":
                    form = Form(pages.post("proposal-fill", proposal.pk, **form.values).html)
        shown = pages.post("proposal-result", proposal.pk, **form.values)
        before = set(Note.objects.values_list("pk", "version"))

        reply = pages.post("proposal-decide", proposal.pk, decision="allow", **form.values)

        proposal.refresh_from_db()
        if proposal.change is None:
            assert set(Note.objects.values_list("pk", "version")) == before, seed
            assert not proposal.is_waiting or "alert" in reply.html, seed
            continue
        note, saved = proposal.note, saved + 1
        assert as_form(note) == in_sight(form), seed
        follows = form.values["title_follows_text"] == "True"
        assert note.title == (note.text.rstrip(".") if follows else form.values["title"]), seed
        is_sent = memory.notes.sendable().filter(pk=note.pk).exists()
        line = "Sent with every message" if note.send == "always" else "when it is relevant"
        assert (line in shown.text) == is_sent, seed
        old = list(note.replaced_notes.all())
        assert shown.text.count("Replaces ·") == len(old), seed
        assert all(each.text in shown.text for each in old), seed
        replaced += bool(form.values.get("replace"))
    assert (saved > 35, replaced > 4) == (True, True), (saved, replaced)


def test_a_proposal_with_files_and_commands_shows_and_keeps_both(memory, owner_client, places):
    both = {"paths": ["db/"], "commands": ["git commit"]}
    pages, proposal = Pages(owner_client), Talk(memory).remember("Test first.", **both).proposal
    shown = pages.get("proposal", proposal.pk)
    form = Form(shown.html)

    pages.post("proposal-decide", proposal.pk, decision="allow", **form.values)

    assert all(form.values["when"] in tag["data-when"] for tag in shown.tags if "data-when" in tag)
    assert memory.notes.values(*both).get() == both


def test_rest_saves_what_it_shows(memory, api, places):
    names = (
        "title",
        "text",
        "kind",
        "send",
        "enabled",
        "use_when",
        "paths",
        "expires_on",
        "category",
        "project",
    )
    saved = 0
    for seed, dice, proposal in each_proposal(memory, places, 40):
        options = {
            "text": TEXTS,
            "send": ["always", "relevant"],
            "category": [None, "Style"],
            "project": [None, "/srv/new"],
            "replace": [str(note.pk) for note in memory.notes.order_by("text")],
            "as_new": [True],
        }
        body = {name: dice.choice(values) for name, values in options.items() if dice.random() < 0.25}
        address = f"/proposals/{proposal.pk}"
        shown = (api.post(f"{address}/allow", body | {"dry_run": True}) if body else api.get(address)).json()
        reply = api.post(f"{address}/allow", body | {"seen": shown["seen"]})
        if reply.status_code == 200:
            note, saved = api.get(f"/notes/{reply.json()['note_id']}").json(), saved + 1
            assert {name: note[name] for name in names} == {name: shown[name] for name in names}, seed
            replaced = memory.notes.filter(replaced_by=note["id"])
            assert {str(each.pk) for each in replaced} == set(shown["replaces"]), seed
    assert saved > 20


def test_replace_fills_the_empty_fields_in_sight_and_keep_both_empties_them(memory, owner_client, places):
    style, kiln = places[0][1], places[1][1]
    old = save(
        memory,
        TEXTS[0],
        category=style,
        paths=["out/**"],
        use_when="exporting",
        expires_on=FUTURE,
        send="always",
    )
    proposal, pages = (
        Talk(memory, project=kiln).remember(TEXTS[2], send="relevant").proposal,
        Pages(owner_client),
    )
    first = Form(pages.get("proposal", proposal.pk).html).values

    chosen = first | {"replace": f"{old.pk}:1", "text": TEXTS[3]}
    filled = Form(pages.post("proposal-fill", proposal.pk, **chosen).html).values
    emptied = Form(pages.post("proposal-fill", proposal.pk, **filled | {"replace": ""}).html).values

    assert filled.items() >= (as_form(old) | {"text": TEXTS[3]}).items()
    assert all(emptied[name] == chosen[name] for name in as_form(old))


def test_a_projects_note_does_not_replace_a_global_one_from_the_form(memory, owner_client, places):
    old, kiln = save(memory, TEXTS[0]), places[1][1]
    proposal = Talk(memory, project=kiln).remember(TEXTS[2]).proposal
    fields = {"project": kiln.pk, "replace": f"{old.pk}:1", "decision": "allow"}
    assert "in its own scope" in Pages(owner_client).post("proposal-decide", proposal.pk, **fields).text
    assert memory.notes.sendable().get() == old


def test_replace_over_rest_makes_a_successor(memory, api):
    old, proposal = save(memory, TEXTS[0]), Talk(memory).remember(TEXTS[2]).proposal
    allowed = api.post(f"/proposals/{proposal.pk}/allow", {"replace": str(old.pk)}).json()
    old.refresh_from_db()
    assert (old.text, str(old.replaced_by_id), allowed["replaces"]) == (
        TEXTS[0],
        allowed["note_id"],
        [str(old.pk)],
    )


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({"expires_on": PAST}, "its last day, 2020-01-01, has passed"),
        ({"is_replaced": True}, "another note has replaced it"),
        ({"send": "relevant", "budget": 8}, "Not sent until there is room"),
    ],
)
def test_the_editor_says_when_a_note_goes_nowhere(memory, owner_client, fields, line):
    pages, fields, other = Pages(owner_client), dict(fields), save(memory, TEXTS[1])
    configure(memory, budget=fields.pop("budget", 8000))
    successor = other.pk if fields.pop("is_replaced", False) else None
    note = save(memory, TEXTS[0], replaced_by_id=successor, **fields)

    editor = pages.get("note-edit", note.pk)
    values = Form(editor.html).values | {"enabled": "on", "text": TEXTS[2]}

    for shown in (
        editor.text,
        pages.post("note-draft", **values).text,
        pages.post("note-edit", note.pk, **values).toast,
    ):
        assert (line in shown, "Sent with every message" in shown) == (True, False)


def test_save_as_when_relevant_says_when_there_is_no_room_for_that_either(memory, owner_client):
    save(memory, TEXTS[0])
    pages, proposal = Pages(owner_client), Talk(memory).remember(TEXTS[1]).proposal
    configure(memory, budget=8)
    typed = {"text": TEXTS[2], "title": "T", "kind": "fact", "when": "always", "enabled": "on"}
    for reply in (
        pages.post("proposal-decide", proposal.pk, decision="relevant", view="card"),
        pages.post("note-new", when_relevant="true", **typed),
    ):
        assert "Not sent until there is room" in reply.toast


@pytest.mark.parametrize("field", [{"use_when": "exporting"}, {"paths": "out/**"}])
def test_the_users_note_for_certain_occasions_starts_as_when_relevant(memory, api, owner_client, field):
    body = {name: [value] if name == "paths" else value for name, value in field.items()}
    old = save(memory, "Export nothing.")
    api.post("/notes", {"text": TEXTS[0], **body})
    api.post("/notes", {"text": TEXTS[1], "replaces": [str(old.pk)], **body})
    Pages(owner_client).post("note-new", text=TEXTS[2], title="T", kind="preference", **field)
    api.post("/notes", {"text": TEXTS[3], "send": "always", **body})
    assert [memory.notes.get(text=text).send for text in TEXTS] == ["relevant"] * 3 + ["always"]
