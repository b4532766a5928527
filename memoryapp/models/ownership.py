"""Which rows belong to a memory, worked out from the tables so that a new table is never missed."""

from typing import Any

from django.apps import apps
from django.db.models import ForeignKey, Model, QuerySet

from memoryapp.models.memories import Memory


def rows_by_table(memory: Memory) -> dict[type[Model], QuerySet[Any]]:
    paths = {model: path_to_memory(model) for model in apps.get_app_config("memoryapp").get_models()}
    return {model: model._base_manager.filter(**{path: memory}) for model, path in paths.items() if path}


def path_to_memory(model: type[Model]) -> str | None:
    """The shortest lookup from a table to Memory along required foreign keys."""
    paths = []
    for field in model._meta.concrete_fields:
        if not isinstance(field, ForeignKey) or field.null:
            continue
        if field.related_model is Memory:
            return field.name
        if rest := path_to_memory(field.related_model):
            paths.append(f"{field.name}__{rest}")
    return min(paths, key=lambda path: path.count("__"), default=None)
