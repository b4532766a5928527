"""Peak memory and CPU time of `memoryapp inspect` on Claude Code logs of growing size."""

import json
import os
import tempfile
from pathlib import Path

from tests.benchmarks.inspector.texts import prose
from tests.support.app import App
from tests.support.logs import Claude

TARGET_MB = 300
SIZES_MB = [25, 50, 100]
RESULT_LENGTH = 6_000


def claude_lines(calls, result_length):
    """A session that never compacts, which is the worst case: each call carries all before it."""
    for number in range(calls):
        size = 10_000 + number * result_length // 4
        lines = [Claude.user(prose(200, number))] if number % 10 == 0 else []
        lines.append(Claude.reply(f"reply-{number}", size, prose(300, number)))
        lines += Claude.tool_round(f"reply-{number}", size, prose(result_length, number))
        yield from (line | {"sessionId": f"session-{calls}"} for line in lines)


def inspect(app, path):
    """CPU seconds and peak resident megabytes, as Linux reports them."""
    process = app.spawn("inspect", path)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, app.log
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1_024


def write_log(path, calls):
    with path.open("w") as file:
        file.writelines(f"{json.dumps(line)}\n" for line in claude_lines(calls, RESULT_LENGTH))


def run():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "session.jsonl"
        write_log(path, 100)
        bytes_per_call = path.stat().st_size / 100
        for megabytes in SIZES_MB:
            with App(Path(folder) / str(megabytes)) as app:
                app.cli("config")
                write_log(path, 1)
                start_up, _ = inspect(app, path)
                calls = int(megabytes * 1e6 / bytes_per_call)
                write_log(path, calls)
                seconds, peak = inspect(app, path)
                again, _ = inspect(app, path)
                print(
                    f"{path.stat().st_size / 1e6:.0f} MB, {calls:,} calls: {seconds - start_up:.1f} s "
                    f"of CPU beyond start-up ({1_000 * (seconds - start_up) / megabytes:.0f} ms per MB), "
                    f"peak memory {peak:.0f} MB (target {TARGET_MB}); read again in {again - start_up:.1f} s",
                    flush=True,
                )
