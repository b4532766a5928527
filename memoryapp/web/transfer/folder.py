"""The Notes folder tab of Settings."""

from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from memoryapp.errors import Refusal
from memoryapp.memory.folder import choose_folder, folder_of, repository_warning, stop_using_folder
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import add_refusal, done, refused
from memoryapp.web.transfer.forms import FolderForm


@require_http_methods(["GET", "POST"])
def show(request: PageRequest) -> HttpResponse:
    if settings.TEAM_MODE:
        raise Http404
    form = FolderForm(request.POST if request.method == "POST" else None)
    warning = ""
    if form.is_valid() and request.POST.get("anyway") != form.cleaned_data["path"]:
        warning = repository_warning(memory=request.memory, path=form.cleaned_data["path"])
    if form.is_valid() and not warning:
        try:
            choose_folder(memory=request.memory, path=form.cleaned_data["path"])
        except Refusal as refusal:
            if folder_of(request.memory):
                return refused(request, refusal)
            add_refusal(form, refusal)
        else:
            return done(request, "Your notes are in the folder.")
    context = {"form": form, "warning": warning, "notes_folder": folder_of(request.memory)}
    return render(request, "transfer/_folder.html" if request.htmx else "transfer/folder.html", context)


@require_POST
def stop(request: PageRequest) -> HttpResponse:
    stop_using_folder(request.memory)
    return done(request, "The folder is no longer used. Its files are still there.")
