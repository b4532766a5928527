"""Making one project of two that are the same repository."""

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.memory.budget import MAKE_ROOM, guarding_budget
from memoryapp.memory.changes import Actor
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.notes import delete_notes
from memoryapp.memory.projects import current_projects, edit_project, get_project
from memoryapp.models import NoteVersion, Project


def twins_of(project: Project) -> QuerySet[Project]:
    same = current_projects(project.memory).filter(remote=project.remote, subfolder=project.subfolder)
    return same.exclude(pk=project.pk) if project.remote and not project.removed_at else same.none()


def merge_projects(*, source: Project, target: Project) -> Project:
    """The target gets the source's notes, folders and conversations. The source is removed.

    A note whose text the target has already goes to Recently deleted.
    """
    memory = target.memory
    with locked(memory):
        source, target = (get_project(memory=memory, project_id=each.pk) for each in (source, target))
        if source not in twins_of(target):
            raise Refusal(Code.CONFLICT, "Only two projects with the same git remote can be merged.")
        doubles = source.notes.current().filter(text_key__in=target.notes.current().values("text_key"))
        with guarding_budget(memory, way_out=MAKE_ROOM):
            delete_notes(memory=memory, notes=doubles, actor=Actor())
            touch(memory)
            source.notes.update(project=target, revision=memory.revision)
        # The two were one repository all along, so History and Undo must not lead back into the source.
        for rows in (NoteVersion.objects, memory.conversations, memory.gateways, memory.proposals):
            rows.filter(project=source).update(project=target)
        source.gaps.update(project=target)
        # Without a place, it can't come back by itself, or clash with the target when it is restored.
        memory.projects.filter(pk=source.pk).update(
            removed_at=timezone.now(), path="", other_paths=[], remote="", subfolder=""
        )
        path, *others = [*target.folders, *source.folders] or [""]
        return edit_project(
            project=target, path=path, other_paths=others, recording=source.recording and target.recording
        )
