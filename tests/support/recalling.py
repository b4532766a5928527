"""Recall in one call, saved unless it is a dry run."""

from memoryapp.recall import appending, replaying
from memoryapp.recall.pipeline import Recipient


def recall(*, message, anchors=None, in_results=None, files=(), fits=None, index=False, dry_run=False, **who):
    recipient = Recipient(can_open_notes=index, **who)
    if anchors is None:
        recalled = appending.recall(recipient, message, files=files, fits=fits)
    else:
        recalled = replaying.replay(recipient, message, anchors=anchors, in_results=in_results or {})
    if not dry_run:
        recalled.save()
    return recalled
