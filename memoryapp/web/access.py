"""Who is asking, and whose memory that is. Every page is closed unless it says otherwise."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from memoryapp.accounts.people import memories_of
from memoryapp.models import Memory, User

MEMORY_HEADER = "X-Memory"
SESSION_KEY = "memory"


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
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if hasattr(request, "memory") and not response.has_header("Cache-Control"):
            add_never_cache_headers(response)
        return response


def _current_memory(request: PageRequest) -> Memory | None:
    if not request.user.is_authenticated:
        return None
    memories = list(memories_of(request.user))
    chosen = request.session.get(SESSION_KEY)
    return next((memory for memory in memories if str(memory.pk) == chosen), next(iter(memories), None))
