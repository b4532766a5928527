from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from memoryapp.errors import Code, Refusal
from memoryapp.llm.trial import ToolUse
from memoryapp.models import Api, ModelConnection
from memoryapp.providers import model_setup
from memoryapp.providers.connections import active_connection, discover_traits, name_of
from memoryapp.providers.servers import PRESETS
from memoryapp.web.access import PageRequest
from memoryapp.web.model_setup.forms import LocalModelForm, ModelForm
from memoryapp.web.model_setup.listing import listing
from memoryapp.web.responses import add_refusal, done, shows_refusals


@require_GET
def page(request: PageRequest) -> HttpResponse:
    return render(request, "model_setup/page.html", listing(request.memory))


@require_GET
def model_list(request: PageRequest) -> HttpResponse:
    return render(request, "model_setup/_list.html", listing(request.memory))


@require_GET
def choices(request: PageRequest) -> HttpResponse:
    """For a page that is waiting for a model. It reloads once there is one."""
    if active_connection(request.memory):
        return HttpResponseClientRefresh()
    return render(request, "model_setup/_list.html", listing(request.memory) | {"is_first_run": True})


@require_http_methods(["GET", "POST"])
@shows_refusals
def connect(request: PageRequest, preset: str) -> HttpResponse:
    if preset not in PRESETS:
        raise Http404
    row = model_setup.new_server(memory=request.memory, preset=PRESETS[preset])
    return _editor(request, row, f"Connect {PRESETS[preset].title if row.url else 'a server'}")


@require_http_methods(["GET", "POST"])
@shows_refusals
def edit(request: PageRequest, model_id: UUID) -> HttpResponse:
    row = _row(request, model_id)
    return _editor(request, row, f"Edit {name_of(row)}")


def _editor(request: PageRequest, row: ModelConnection, heading: str) -> HttpResponse:
    model_setup.require_admin(request.memory)
    form = ModelForm(request.POST if request.method == "POST" else None, row)
    trial = None
    if form.is_valid():
        given = form.cleaned_data
        try:
            if row.api != Api.LOCAL:
                forget = given.get("forget_key", False)
                model_setup.point_at(
                    row, url=given["url"], model=given["model"], key=given["key"], forget_key=forget
                )
            if "test" not in request.POST:
                options = {name: given[name] for name in ("window", "supports_tools", "learns")}
                model_setup.save_model(memory=request.memory, row=row, **options)
                return done(request, f"Saved {name_of(row)}.")
            row.supports_tools = given["supports_tools"]
            trial = model_setup.try_connection(memory=request.memory, row=row)
            if trial.models:
                form.offer(trial.models)
            if trial.tool_use == ToolUse.REFUSED:
                form.untick_tools()
        except Refusal as refusal:
            add_refusal(form, refusal)
    if (
        form.errors
        and "test" not in request.POST
        and (offered := request.POST.get("offered", "").splitlines())
    ):
        form.offer(offered)
    return render(request, "model_setup/editor.html", {"form": form, "heading": heading, "trial": trial})


@require_http_methods(["GET", "POST"])
def other_local(request: PageRequest) -> HttpResponse:
    form = LocalModelForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _start_download(request, form.cleaned_data["model"])
        except Refusal as refusal:
            add_refusal(form, refusal)
    return render(request, "model_setup/other_local.html", {"form": form})


@require_POST
@shows_refusals
def download(request: PageRequest) -> HttpResponse:
    return _start_download(request, request.POST.get("model", ""))


def _start_download(request: PageRequest, name: str) -> HttpResponse:
    row = model_setup.add_local_model(memory=request.memory, name=name)
    return done(request, f"Getting {name_of(row)} ready.")


@require_POST
@shows_refusals
def try_out(request: PageRequest, model_id: UUID | None = None) -> HttpResponse:
    row = _row(request, model_id) if model_id else active_connection(request.memory)
    if row is None:
        raise Http404
    trial = model_setup.try_connection(memory=request.memory, row=row)
    if trial.error:
        raise Refusal(Code.UNAVAILABLE, trial.error)
    discover_traits(row)
    return done(request, f"{name_of(row)} answered. {trial.about_tools}".strip())


@require_POST
@shows_refusals
def use(request: PageRequest, model_id: UUID) -> HttpResponse:
    row = _row(request, model_id)
    model_setup.use_model(memory=request.memory, row=row)
    return done(request, f"Chats now use {name_of(row)}.")


@require_POST
@shows_refusals
def remove(request: PageRequest, model_id: UUID) -> HttpResponse:
    row = _row(request, model_id)
    model_setup.remove_model(memory=request.memory, row=row)
    must_choose = row.is_active and request.memory.tenant.model_connections.exists()
    advice = " Chats have no model until you choose Use beside another." if must_choose else ""
    return done(request, f"Removed {name_of(row)}.{advice}")


def _row(request: PageRequest, model_id: UUID) -> ModelConnection:
    return get_object_or_404(request.memory.tenant.model_connections, pk=model_id)
