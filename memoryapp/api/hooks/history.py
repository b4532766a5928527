"""A session's ledger follows what its client really has: a rewind drops notes, and a fork inherits them."""

from pathlib import Path

from memoryapp.api.hooks.delivery import take_back_discarded
from memoryapp.api.hooks.reports import Report
from memoryapp.clients.history import NoHistory
from memoryapp.models import HookSession, Receipt
from memoryapp.recall.reconciling import presume, reconcile

_POSSIBLE_PARENTS = 10


def catch_up(report: Report) -> bool:
    """Whether the client's history could be read."""
    take_back_discarded(report.session, report.hooks)
    event, log = report.event, report.session.log_path
    try:
        history = report.hooks.live_history(Path(log), event) if log else event.history
    except NoHistory:
        return False
    if history is not None:
        reconcile(report.conversation, history, on_the_way=_on_the_way(report))
    return history is not None


def join_fork(report: Report) -> bool:
    """Whether a fork can be answered at its start. If not, that is left to its first message."""
    is_known = catch_up(report)
    return (is_known or not report.session.log_path) and not may_be_private(report, is_known=is_known)


def may_be_private(report: Report, *, is_known: bool) -> bool:
    """A client may name no parent, and write a fork's log only after the first prompt's hook."""
    if is_known and not report.hooks.logs_late:
        return False
    return report.caller.memory.conversations.filter(private=True, client=report.client).exists()


def presume_parents(report: Report) -> None:
    """For a fork that names no parent and has no log yet. Its parent's log is in the same folder."""
    if not (report.session.log_path and report.hooks.logs_late):
        return
    sessions = HookSession.objects.filter(
        conversation__memory=report.caller.memory,
        conversation__client=report.client,
        log_path__startswith=report.session.log_path.removesuffix(Path(report.session.log_path).name),
    )
    others = sessions.exclude(conversation=report.conversation).select_related("conversation")
    latest = others.order_by("-conversation__active_at")[:_POSSIBLE_PARENTS]
    presume(report.conversation, [each.conversation for each in latest])


def _on_the_way(report: Report) -> set[str]:
    if not report.hooks.logs_late:
        return set()
    unverified = Receipt.objects.filter(conversation=report.conversation, to_verify__isnull=False)
    changes = [check["change"] for check in unverified.values_list("to_verify", flat=True) if check]
    return {row["id"] for change in changes for row in change["added"] + change["removed"]}
