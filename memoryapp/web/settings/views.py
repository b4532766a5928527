from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from memoryapp.errors import Code, Refusal
from memoryapp.memory.locking import touch
from memoryapp.memory.preferences import change_settings, current_settings
from memoryapp.recall.model_choice import MULTILINGUAL_MEGABYTES, can_choose, current_choice
from memoryapp.recall.status import choose_model, recall_status
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import done, shows_refusals
from memoryapp.web.settings.forms import SettingsForm
from memoryapp.zones import zone_names


@require_safe
def page(request: PageRequest) -> HttpResponse:
    template = "settings/_general.html" if request.htmx else "settings/general.html"
    context = {"values": current_settings(request.memory), **_recall_context(request)}
    context |= {"zone_names": sorted(zone_names()), "team_mode": settings.TEAM_MODE}
    return render(request, template, context)


@require_safe
def recall_mode(request: PageRequest) -> HttpResponse:
    return render(request, "settings/_recall_mode.html", _recall_context(request))


@require_POST
@shows_refusals
def embedding_model(request: PageRequest) -> HttpResponse:
    choose_model(multilingual=request.POST.get("multilingual") == "true")
    touch(request.memory)
    return done(request, "Switching the embedding model.")


def _recall_context(request: PageRequest) -> dict[str, object]:
    choice = {"choice": current_choice(), "can_choose": can_choose(), "megabytes": MULTILINGUAL_MEGABYTES}
    return {"recall": recall_status(request.memory), **choice}


@require_POST
@shows_refusals
def change(request: PageRequest) -> HttpResponse:
    form = SettingsForm(request.POST)
    if not form.is_valid():
        raise Refusal(Code.INVALID, " ".join(str(errors[0]) for errors in form.errors.values()))
    change_settings(memory=request.memory, **form.cleaned_data)
    return done(request, form.confirmation)
