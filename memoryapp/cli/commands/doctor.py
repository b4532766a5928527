import sys

import click

from memoryapp.cli.support import load_django, print_json, say


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Check the settings, the database, the projects and each connected agent.

    The status is 1 if there is a problem.
    """
    load_django()
    from memoryapp.cli.diagnosis import diagnose

    findings = diagnose()
    healthy = all(finding.state != "problem" for finding in findings)
    if as_json:
        print_json({"healthy": healthy, "findings": [finding._asdict() for finding in findings]})
    else:
        for subject, state, detail in findings:
            say(f"{state:<8} {subject:<9} {detail}")
    sys.exit(0 if healthy else 1)
