from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from memoryapp.errors import Code, Refusal
from memoryapp.memory.preferences import change_settings, current_settings
from memoryapp.recall.status import recall_status
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import done, shows_refusals
from memoryapp.web.settings.forms import SettingsForm


@require_safe
def page(request: PageRequest) -> HttpResponse:
    template = "settings/_general.html" if request.htmx else "settings/general.html"
    context = {"values": current_settings(request.memory), "recall": recall_status(request.memory)}
    return render(request, template, context)


@require_safe
def recall_mode(request: PageRequest) -> HttpResponse:
    return render(request, "settings/_recall_mode.html", {"recall": recall_status(request.memory)})


@require_POST
@shows_refusals
def change(request: PageRequest) -> HttpResponse:
    form = SettingsForm(request.POST)
    if not form.is_valid():
        raise Refusal(Code.INVALID, " ".join(str(errors[0]) for errors in form.errors.values()))
    change_settings(memory=request.memory, **form.cleaned_data)
    return done(request, form.confirmation)
