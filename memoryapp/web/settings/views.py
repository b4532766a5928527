from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from memoryapp.web.access import PageRequest


@require_safe
def page(request: PageRequest) -> HttpResponse:
    return render(request, "settings/layout.html")
