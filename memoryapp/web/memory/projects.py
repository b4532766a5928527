from uuid import UUID

from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from memoryapp.errors import Refusal
from memoryapp.memory.merging import merge_projects
from memoryapp.memory.projects import add_project, edit_project, remove_project, restore_project
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.forms import ProjectForm
from memoryapp.web.memory.lookups import project_or_404
from memoryapp.web.memory.place import place_of
from memoryapp.web.memory.project_form import ProjectOptionsForm
from memoryapp.web.responses import add_refusal, done, shows_refusals


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, project_id: UUID | None = None) -> HttpResponse:
    """Without an id, this makes a new project."""
    project = project_or_404(request, project_id) if project_id else None
    form = ProjectForm(request.POST or None, initial=model_to_dict(project) if project else None)
    # A form without them must not switch the options off.
    options = project and ProjectOptionsForm(
        request.POST if "remote" in request.POST else None, project=project
    )
    if form.is_valid():
        try:
            if project:
                chosen = options.cleaned_data if options and options.is_valid() else {}
                saved = edit_project(project=project, **form.cleaned_data, **chosen)
            else:
                saved = add_project(memory=request.memory, **form.cleaned_data)
        except Refusal as refusal:
            add_refusal(
                options if options and options.is_bound and refusal.field in options.fields else form, refusal
            )
        else:
            return done(request, f"Saved the project “{saved.name}”.", show_url=place_of(saved).url)
    return render(request, "memory/project.html", {"form": form, "options": options, "project": project})


@require_http_methods(["GET", "POST"])
@shows_refusals
def merge(request: PageRequest, project_id: UUID, source_id: UUID) -> HttpResponse:
    target, source = project_or_404(request, project_id), project_or_404(request, source_id)
    if request.method == "GET":
        context = {"source": source, "target": target, "count": source.notes.live().count()}
        return render(request, "memory/merge_project.html", context)
    merge_projects(source=source, target=target)
    return done(request, f"Merged “{source.name}” into “{target.name}”.")


@require_http_methods(["GET", "POST"])
@shows_refusals
def remove(request: PageRequest, project_id: UUID) -> HttpResponse:
    project = project_or_404(request, project_id)
    if request.method == "GET":
        context = {"project": project, "count": project.notes.live().count()}
        return render(request, "memory/remove_project.html", context)
    remove_project(project=project)
    undo_url = reverse("project-restore", args=[project.pk])
    return done(request, f"Removed the project “{project.name}”. Its notes are kept.", undo_url=undo_url)


@require_POST
@shows_refusals
def restore(request: PageRequest, project_id: UUID) -> HttpResponse:
    project = restore_project(project=project_or_404(request, project_id))
    return done(request, f"The project “{project.name}” is back.")
