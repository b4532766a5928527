import os

from django.db import connection

from memoryapp.models import resting


def test_a_loop_rests_while_nobody_writes_but_not_for_ever(monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "vendor", "sqlite")
    monkeypatch.setitem(connection.settings_dict, "NAME", tmp_path / "data")
    log, rest = tmp_path / "data-wal", resting.Rest()
    log.touch()
    os.utime(log, (0, 0))
    assert [rest.goes_on(), rest.goes_on()] == [False, True]

    monkeypatch.setattr(resting, "LONGEST_REST_SECONDS", 0)
    log.touch()
    assert not rest.goes_on()
    os.utime(log, (0, 0))
    assert not rest.goes_on()
