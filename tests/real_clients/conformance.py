"""Runs the MCP conformance suite's scenarios that apply to a server with tools alone. Needs Node 22.

The others call the suite's own fixture tools, or need sessions, resources, prompts, completion or logging.
"""

import subprocess
import sys

from tests.support.site import serving

SUITE = "@modelcontextprotocol/conformance@0.1.16"
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "dns-rebinding-protection",
]


def main():
    import tests.settings  # noqa: F401 - moves this process to a scratch home folder
    from memoryapp.cli.support import set_up

    set_up()
    from config.asgi import application
    from memoryapp.accounts.people import owner_memory
    from memoryapp.accounts.tokens import create_token

    _, token = create_token(memory=owner_memory(), name="Conformance")

    async def with_token(scope, receive, send):
        """The suite has no way to send one."""
        if scope["type"] == "http":
            scope["headers"] = [*scope["headers"], (b"authorization", f"Bearer {token}".encode())]
        await application(scope, receive, send)

    with serving(with_token) as url:
        command = ["npx", "--yes", SUITE, "server", "--url", f"{url}/mcp", "--scenario"]
        failed = [scenario for scenario in SCENARIOS if subprocess.run([*command, scenario]).returncode]
    print(f"Failed: {', '.join(failed)}" if failed else f"All {len(SCENARIOS)} scenarios passed.")
    return len(failed)


if __name__ == "__main__":
    sys.exit(main())
