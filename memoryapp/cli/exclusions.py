"""What must stay unrecorded outlives the restore of a backup that is older than it."""

from django.db import transaction
from django.utils import timezone

from memoryapp.context.privacy import KEPT_FIELDS
from memoryapp.models import Conversation, Memory, Project, RecordingGap


def carry_exclusions(*, target: str) -> None:
    """Copy them from the database in use into the one with this alias, for the memories that both have."""
    shared = list(Memory.objects.using(target).values_list("pk", flat=True))
    with transaction.atomic(using=target):
        for memory in Memory.objects.filter(pk__in=shared):
            _carry_sessions(memory, target)
            for project in memory.projects.exclude(recording=True, gaps=None).distinct():
                _carry_project(project, target)


def _carry_sessions(memory: Memory, target: str) -> None:
    excluded = memory.conversations.exclude(private=False, deleted=False, withheld_until=None)
    restored = Conversation.objects.using(target).filter(memory_id=memory.pk)
    for session in excluded.exclude(external_id=""):
        rule = {
            "private": session.private,
            "paused": session.paused,
            "withheld_until": timezone.now() if session.deleted else session.withheld_until,
        }
        if not restored.filter(external_id=session.external_id).update(**rule):
            fields = {name: getattr(session, name) for name in KEPT_FIELDS if not name.endswith("_id")}
            is_hidden = session.deleted or session.private
            restored.create(memory_id=memory.pk, external_id=session.external_id, deleted=is_hidden, **fields)


def _carry_project(project: Project, target: str) -> None:
    gaps = list(project.gaps.values("start", "end", "folders"))
    restored = Project.objects.using(target).filter(memory_id=project.memory_id)
    at_its_path = restored.filter(path=project.path, removed_at=None).exclude(path="")
    if twin := restored.filter(pk=project.pk).first() or at_its_path.first():
        restored.filter(pk=twin.pk).update(recording=project.recording)
    else:
        twin = restored.bulk_create([project])[0]
    RecordingGap.objects.using(target).filter(project_id=twin.pk).delete()
    for gap in gaps:
        RecordingGap.objects.using(target).create(project_id=twin.pk, **gap)
