from uuid import UUID

from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from memoryapp.accounts.agents import edit_agent
from memoryapp.accounts.tokens import create_token, revoke
from memoryapp.clients.table import all_clients
from memoryapp.errors import Refusal
from memoryapp.models import Agent, Proposal
from memoryapp.web.access import PageRequest
from memoryapp.web.agents.forms import EditAgentForm, NewAgentForm
from memoryapp.web.agents.guides import guide_for
from memoryapp.web.responses import add_refusal, done, shows_refusals


@require_GET
def agents(request: PageRequest) -> HttpResponse:
    waiting = Count("proposals", filter=Q(proposals__status=Proposal.Status.PENDING))
    everyone = request.memory.agents.annotate(waiting=waiting).order_by("-is_builtin", "created_at")
    context = {
        "connected": [agent for agent in everyone if not agent.revoked_at],
        "revoked": [agent for agent in everyone if agent.revoked_at],
        "clients": all_clients().values(),
        "without_hooks": [key for key, client in all_clients().items() if not client.has_hooks],
        "with_hooks": [key for key, client in all_clients().items() if client.has_hooks],
        "guide": guide_for(_chosen_client(request)),
    }
    parts = {"connections": "agents/_connections.html", "set-up": "agents/_set_up.html"}
    return render(request, parts.get(request.htmx.target or "", "agents/agents.html"), context)


@require_http_methods(["GET", "POST"])
def new_agent(request: PageRequest) -> HttpResponse:
    client = all_clients().get(request.GET.get("client", ""))
    initial = {"client": client.key, "name": client.name} if client else {}
    form = NewAgentForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        try:
            agent, token = create_token(memory=request.memory, **form.cleaned_data)
        except Refusal as refusal:
            add_refusal(form, refusal)
        else:
            context = {"agent": agent, "token": token, "guide": guide_for(agent.client, token=token)}
            return render(request, "agents/token.html", context)
    return render(request, "agents/form.html", {"form": form})


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, agent_id: UUID) -> HttpResponse:
    agent = _agent(request, agent_id)
    form = EditAgentForm(request.POST if request.method == "POST" else None, agent=agent)
    if form.is_valid():
        try:
            return done(request, f"Saved {edit_agent(agent=agent, **form.cleaned_data).name}.")
        except Refusal as refusal:
            add_refusal(form, refusal)
    return render(request, "agents/form.html", {"form": form, "agent": agent})


@require_POST
@shows_refusals
def set_permission(request: PageRequest, agent_id: UUID) -> HttpResponse:
    agent = edit_agent(agent=_agent(request, agent_id), always_allow=_switched_on(request))
    outcome = "is always allowed to save" if agent.always_allow else "has no standing permission"
    return done(request, f"{agent.name} {outcome}.")


@require_POST
@shows_refusals
def set_learning(request: PageRequest, agent_id: UUID) -> HttpResponse:
    agent = edit_agent(agent=_agent(request, agent_id), learn_from_chats=_switched_on(request))
    return done(request, f"Learning from {agent.name} is {'on' if agent.learn_from_chats else 'off'}.")


@require_POST
@shows_refusals
def set_asking(request: PageRequest, agent_id: UUID) -> HttpResponse:
    agent = edit_agent(agent=_agent(request, agent_id), ask_in_client=_switched_on(request))
    where = "its own window, where it can show them" if agent.ask_in_client else "the inbox"
    return done(request, f"You decide saves by {agent.name} in {where}.")


@require_POST
@shows_refusals
def set_status_line(request: PageRequest, agent_id: UUID) -> HttpResponse:
    agent = edit_agent(agent=_agent(request, agent_id), status_line=_switched_on(request))
    return done(request, f"The status line in {agent.name} is {'on' if agent.status_line else 'off'}.")


@require_POST
@shows_refusals
def set_searching(request: PageRequest, agent_id: UUID) -> HttpResponse:
    agent = edit_agent(agent=_agent(request, agent_id), may_search_conversations=_switched_on(request))
    may = "can" if agent.may_search_conversations else "can no longer"
    return done(request, f"{agent.name} {may} search the conversations of the project that it works in.")


@require_POST
@shows_refusals
def revoke_agent(request: PageRequest, agent_id: UUID) -> HttpResponse:
    agent = _agent(request, agent_id)
    revoke(agent=agent)
    return done(request, f"Revoked {agent.name}. Its notes stay.")


def _agent(request: PageRequest, agent_id: UUID) -> Agent:
    return get_object_or_404(request.memory.agents, pk=agent_id)


def _chosen_client(request: PageRequest) -> str:
    key = request.GET.get("client", "")
    return key if key in all_clients() else next(iter(all_clients()))


def _switched_on(request: PageRequest) -> bool:
    return request.POST.get("on") == "true"
