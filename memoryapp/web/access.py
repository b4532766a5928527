"""Who is asking, and whose memory that is. Every page is closed unless it says otherwise."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import resolve_url
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from memoryapp.accounts.people import memories_of
from memoryapp.memory.changes import Actor
from memoryapp.memory.preferences import note_browser_zone
from memoryapp.models import Memory, User
from memoryapp.zones import zone_names

P = ParamSpec("P")

MEMORY_HEADER = "X-Memory"
SESSION_KEY = "memory"
ZONE_COOKIE = "memoryapp_zone"


class PageRequest(HttpRequest):
    """What a view receives. Look rows up through `memory`, so that a foreign id is a 404."""

    htmx: HtmxDetails
    memory: Memory
    user: User


class MemoryMiddleware(MiddlewareMixin):
    # As the innermost middleware, this runs the whole chain in one thread instead of hopping for each.
    async_capable = False

    def process_view(
        self, request: PageRequest, view: Callable[..., Any], args: Any, kwargs: Any
    ) -> HttpResponse | None:
        if not getattr(view, "login_required", True):
            return None
        memory = _current_memory(request)
        if memory is None:
            if request.htmx:
                return HttpResponseClientRedirect(resolve_url("sign-in"))
            return redirect_to_login(request.get_full_path())
        # Each page names the memory that it shows, so a tab left open on another tenant reloads.
        if request.headers.get(MEMORY_HEADER, str(memory.pk)) != str(memory.pk):
            return HttpResponse(status=409, headers={"HX-Refresh": "true"})
        request.memory = memory
        if settings.TEAM_MODE:
            _follow_browser_zone(request)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if hasattr(request, "memory") and not response.has_header("Cache-Control"):
            add_never_cache_headers(response)
        return response


def actor_of(request: HttpRequest) -> Actor:
    """For a form that writes a note's wording. A refusal adds the box that confirms a secret."""
    return Actor(allow_secrets="allow_secrets" in request.POST, to_confirm="tick the box and save again")


def switch_to(request: HttpRequest, memory: Memory) -> None:
    request.session[SESSION_KEY] = str(memory.pk)
    # Forms in tabs left open on the other tenant carry the old token, and now fail.
    rotate_token(request)


def team_only(view: Callable[P, HttpResponse]) -> Callable[P, HttpResponse]:
    @wraps(view)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> HttpResponse:
        if not settings.TEAM_MODE:
            raise Http404
        return view(*args, **kwargs)

    return wrapper


def _follow_browser_zone(request: PageRequest) -> None:
    """Each browser is heard when its zone changes, so that two in different zones don't take turns."""
    name = request.COOKIES.get(ZONE_COOKIE, "")
    if name in zone_names() and (name != request.session.get(ZONE_COOKIE) or not request.memory.browser_zone):
        note_browser_zone(user=request.user, name=name)
        request.memory.refresh_from_db(fields=["browser_zone", "revision"])
        request.session[ZONE_COOKIE] = name


def _tell_of_move(request: PageRequest, *, left: str, to: Memory) -> None:
    former = Memory.objects.filter(pk=left, user=request.user).values_list("tenant__name", flat=True).first()
    words = (
        f"You are no longer a member of {former or 'that team'}. These are your notes in {to.tenant.name}."
    )
    messages.error(request, words)


def _current_memory(request: PageRequest) -> Memory | None:
    if not request.user.is_authenticated:
        return None
    memories = list(memories_of(request.user))
    chosen = request.session.get(SESSION_KEY)
    current = next((memory for memory in memories if str(memory.pk) == chosen), None)
    # Once a membership has ended, only opening a page moves on to another tenant; a form does not.
    if current is None and memories and (chosen is None or request.method == "GET"):
        current = memories[0]
        if chosen:
            switch_to(request, current)
            if settings.TEAM_MODE:
                _tell_of_move(request, left=chosen, to=current)
        elif settings.TEAM_MODE:
            request.session[SESSION_KEY] = str(current.pk)
    return current
