from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from memoryapp.addresses import absolute_url
from memoryapp.clients.table import coding_agents
from memoryapp.errors import Refusal
from memoryapp.models import Gateway
from memoryapp.providers.gateways import remove_gateway, save_gateway
from memoryapp.providers.servers import PRESETS, callable_presets
from memoryapp.web.access import PageRequest
from memoryapp.web.agents.guides import guide_for
from memoryapp.web.gateways.forms import GatewayForm
from memoryapp.web.responses import add_refusal, done


@require_GET
def page(request: PageRequest) -> HttpResponse:
    context = {
        "gateways": request.memory.gateways.select_related("project"),
        "base_url": absolute_url("/gateway/"),
        "guides": [guide_for(key) for key in coding_agents()],
        "presets": callable_presets(),
        "is_team": settings.TEAM_MODE,
        "allowed_hosts": settings.MODEL_HOSTS,
    }
    return render(request, "gateways/_list.html" if request.htmx else "gateways/page.html", context)


@require_http_methods(["GET", "POST"])
def new(request: PageRequest, preset: str) -> HttpResponse:
    if preset not in PRESETS:
        raise Http404
    chosen = PRESETS[preset]
    gateway = Gateway(
        memory=request.memory, name=preset if chosen.url else "", api=chosen.api, url=chosen.url
    )
    return _editor(request, gateway, f"New gateway to {chosen.title}" if chosen.url else "New gateway")


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, gateway_id: UUID) -> HttpResponse:
    gateway = get_object_or_404(request.memory.gateways, pk=gateway_id)
    return _editor(request, gateway, f"Edit {gateway.name}")


def _editor(request: PageRequest, gateway: Gateway, heading: str) -> HttpResponse:
    form = GatewayForm(request.POST if request.method == "POST" else None, gateway)
    if form.is_valid():
        try:
            save_gateway(gateway=gateway, **form.cleaned_data)
        except Refusal as refusal:
            add_refusal(form, refusal)
        else:
            return done(request, f"Saved the gateway {gateway.name}.")
    return render(request, "gateways/editor.html", {"form": form, "heading": heading})


@require_POST
def remove(request: PageRequest, gateway_id: UUID) -> HttpResponse:
    gateway = get_object_or_404(request.memory.gateways, pk=gateway_id)
    remove_gateway(gateway=gateway)
    return done(request, f"Removed the gateway {gateway.name}.")
