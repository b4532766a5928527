"""Every day is a day in the user's time zone."""

import json
from datetime import UTC, date, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from memoryapp.memory.preferences import change_settings
from tests.support.chats import Chat
from tests.support.logs import Claude, add_log
from tests.support.notes import save
from tests.support.rest import Rest
from tests.support.team import signed_in

LOS_ANGELES, TOKYO = "America/Los_Angeles", "Asia/Tokyo"
# 20:30 on the 11th in Los Angeles.
EVENING = "2026-09-12T03:30:00Z"
LOG = [Claude.user("Evening work", timestamp=EVENING), Claude.reply("r1", 1_000, timestamp=EVENING)]


@pytest.fixture
def clock(monkeypatch):
    return lambda moment: monkeypatch.setattr(timezone, "now", lambda: datetime.fromisoformat(moment))


def set_zone(api, name):
    assert api.patch("/settings", {"memory.time_zone": name}).json()["memory"]["time_zone"] == name


def sent(api):
    return len(api.post("/recall", {"message": "hello"}).json()["sent"])


@pytest.mark.parametrize(
    ("zone", "now", "today"), [(LOS_ANGELES, "2026-09-12T00:00Z", 11), (TOKYO, "2026-09-11T23:00Z", 12)]
)
def test_a_note_is_dated_and_expires_by_the_users_day(api, memory, clock, zone, now, today):
    clock(now)
    set_zone(api, zone)
    api.post("/notes", {"text": "On leave", "expires_on": "2026-09-11"})
    assert memory.notes.get().noted_on == date(2026, 9, today)
    assert sent(api) == (today == 11)
    assert [item["reason"] for item in api.get("/review").json()["items"]] == ["expired"] * (today == 12)


def test_each_memory_has_its_own_day_and_a_new_zone_counts_at_once(api, memory, outsider, clock):
    clock(EVENING)
    other = Rest(outsider)
    for each in (memory, outsider):
        save(each, "On leave", expires_on=date(2026, 9, 11))
    assert (sent(api), sent(other)) == (0, 0)
    set_zone(api, LOS_ANGELES)
    assert (sent(api), sent(other)) == (1, 0)


def test_changing_the_zone_corrects_usage_and_search(api, memory):
    add_log(memory, LOG)
    for zone, day, other in [("UTC", 12, 11), (LOS_ANGELES, 11, 12), (TOKYO, 12, 11)]:
        set_zone(api, zone)
        assert [row["key"] for row in api.get("/usage", by="day").json()["items"]] == [f"2026-09-{day}"]
        for wanted, count in [(f"2026-09-{day}", 1), (f"2026-09-{other}", 0)]:
            assert api.get("/search", q="evening", since=wanted, until=wanted).json()["count"] == count
        assert api.get("/search", q="evening", since="0001-01-01", until="9999-12-31").json()["count"] == 1


@pytest.mark.parametrize(
    "name", ["Mars/Olympus", "../../etc/passwd", "Europe", "localtime", 3, None, ["UTC"]]
)
def test_an_unknown_zone_is_named_and_refused(api, name):
    set_zone(api, TOKYO)
    reply = api.patch("/settings", {"memory": {"time_zone": name}})
    assert reply.status_code == 422
    assert f"There is no time zone “{name}”" in str(reply.json()["error"]["message"])
    assert api.get("/settings").json()["memory"]["time_zone"] == TOKYO


def test_the_chats_clock(memory, model_server, clock):
    clock(EVENING)
    change_settings(memory=memory, time_zone=LOS_ANGELES)
    model_server.connect(memory)
    Chat(memory).say("What day is it?")
    assert "Today is Friday, 11 September 2026 (America/Los_Angeles)." in model_server.requests[-1].text


def test_an_import_reads_moments_as_the_users_days(owner_client, memory):
    change_settings(memory=memory, time_zone=LOS_ANGELES)
    dates = [EVENING, datetime.fromisoformat(EVENING).astimezone(UTC).timestamp(), "2026-09-12"]
    records = [{"memory": f"Owns {count} boats", "created_at": at} for count, at in enumerate(dates)]
    upload = SimpleUploadedFile("memories.json", json.dumps(records).encode())
    owner_client.post(reverse("import"), {"uploads": upload})
    rows = memory.import_previews.get().rows.order_by("position")
    assert [row.noted_on.day for row in rows] == [11, 11, 12]


def test_a_team_member_has_their_browsers_zone_until_they_choose(member, admin):
    laptop, desktop = signed_in(member), signed_in(member)

    def zone_after(client, reported):
        client.cookies["memoryapp_zone"] = reported
        client.get(reverse("settings"))
        member.refresh_from_db()
        return str(member.zone)

    assert zone_after(desktop, "Nowhere/Land") == "UTC"
    assert zone_after(desktop, TOKYO) == TOKYO
    assert zone_after(laptop, LOS_ANGELES) == LOS_ANGELES
    assert zone_after(desktop, TOKYO) == LOS_ANGELES
    change_settings(memory=member, time_zone="Europe/Paris")
    assert zone_after(laptop, "Asia/Kolkata") == "Europe/Paris"
    admin.refresh_from_db()
    assert str(admin.zone) == "UTC"


@pytest.mark.parametrize("setting", [LOS_ANGELES, "PST8"])
def test_commands_use_the_computers_zone_until_one_is_chosen(app, setting):
    app.env["TZ"] = setting
    (app.folder / "log.jsonl").write_text("\n".join(map(json.dumps, LOG)))
    app.cli("inspect", "log.jsonl")
    assert "2026-09-11" in app.cli("search", "evening")
    app.cli("config", "memory.time_zone", TOKYO)
    assert "2026-09-12" in app.cli("usage", "--by", "day")
