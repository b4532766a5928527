import os

from django.db import connection

from memoryapp.models import resting


def test_a_loop_rests_until_the_next_write_but_not_for_ever(monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "vendor", "sqlite")
    monkeypatch.setitem(connection.settings_dict, "NAME", tmp_path / "data")
    log, rest = tmp_path / "data-wal", resting.Rest()
    assert not rest.goes_on()

    log.touch()
    for written_at in (1, 2):
        os.utime(log, (written_at, written_at))
        assert [rest.goes_on(), rest.goes_on()] == [False, True]

    monkeypatch.setattr(resting, "LONGEST_REST_SECONDS", 0)
    os.utime(log, (3, 3))
    assert [rest.goes_on(), rest.goes_on()] == [False, False]
