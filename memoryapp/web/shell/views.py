from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.views.decorators.http import require_safe

from memoryapp.web.access import PageRequest
from memoryapp.web.shell.navigation import Shell


@require_safe
def home(request: PageRequest) -> HttpResponse:
    return redirect("memory")


@require_safe
def pulse(request: PageRequest) -> HttpResponse:
    """What every open page polls, to learn that something changed."""
    shell = Shell(memory=request.memory, path=request.GET.get("path", ""))
    return JsonResponse(
        {
            "revision": request.memory.revision,
            "waiting": shell.waiting,
            "sidebar": render_to_string("shell/_sidebar_live.html", {"shell": shell}),
        }
    )


@login_not_required
@require_safe
def favicon(request: HttpRequest) -> HttpResponse:
    return redirect(static("icons/favicon.svg"))
