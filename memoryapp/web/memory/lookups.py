"""Rows by the id in an address. Another person's, or one that is gone, is a 404."""

from uuid import UUID

from django.shortcuts import get_object_or_404

from memoryapp.memory.categories import live_categories
from memoryapp.models import Category, Note, Project
from memoryapp.web.access import PageRequest


def note_or_404(request: PageRequest, note_id: UUID) -> Note:
    notes = request.memory.notes.filter(erased_at=None).select_related("project", "category")
    return get_object_or_404(notes, pk=note_id)


def category_or_404(request: PageRequest, category_id: UUID) -> Category:
    return get_object_or_404(live_categories(request.memory), pk=category_id)


def project_or_404(request: PageRequest, project_id: UUID) -> Project:
    return get_object_or_404(request.memory.projects, pk=project_id)
