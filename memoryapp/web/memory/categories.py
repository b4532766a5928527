from uuid import UUID

from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from memoryapp import limits
from memoryapp.errors import Refusal
from memoryapp.memory.categories import add_category, edit_category, has_room_for_category
from memoryapp.memory.changes import Actor
from memoryapp.memory.clearing import start_deleting_category
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.confirming import is_confirmed
from memoryapp.web.memory.forms import CategoryForm
from memoryapp.web.memory.lookups import category_or_404
from memoryapp.web.operations.views import started
from memoryapp.web.responses import add_refusal, done, shows_refusals


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, category_id: UUID | None = None) -> HttpResponse:
    """Without an id, this makes a new category."""
    category = category_or_404(request, category_id) if category_id else None
    form = CategoryForm(request.POST or None, initial=model_to_dict(category) if category else None)
    form.fields["name"].disabled = bool(category and category.is_profile)
    if form.is_valid():
        try:
            if category:
                saved = edit_category(category=category, **form.cleaned_data)
            else:
                saved = add_category(memory=request.memory, **form.cleaned_data)
        except Refusal as refusal:
            add_refusal(form, refusal)
        else:
            return done(request, f"Saved the category “{saved.name}”.")
    is_full = not (category or form.is_bound or has_room_for_category(request.memory))
    context = {"form": form, "category": category, "is_full": is_full, "limits": limits}
    return render(request, "memory/category.html", context)


@require_POST
@shows_refusals
def auto_recall(request: PageRequest, category_id: UUID) -> HttpResponse:
    on = request.POST.get("auto_recall") == "true"
    category = edit_category(category=category_or_404(request, category_id), auto_recall=on)
    return done(request, f"Auto-recall is {'on' if on else 'off'} for “{category.name}”.")


@require_http_methods(["GET", "POST"])
@shows_refusals
def delete(request: PageRequest, category_id: UUID) -> HttpResponse:
    category = category_or_404(request, category_id)
    count = category.notes.live().count()
    if not is_confirmed(request, count):
        return render(request, "memory/delete_category.html", {"category": category, "count": count})
    return started(request, start_deleting_category(category=category, actor=Actor()))
