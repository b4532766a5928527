"""The inspector's Usage tab, and the dialog for a model's price and window."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import urlencode
from django.views.decorators.http import require_GET, require_http_methods

from memoryapp.context.figures import main_compactions
from memoryapp.context.outline import outline_of
from memoryapp.context.prices import PriceList, set_terms
from memoryapp.context.records import NAME_LENGTH
from memoryapp.context.usage.counting import count_usage
from memoryapp.context.usage.totals import LATEST_CONVERSATIONS, Row, Usage, total_of
from memoryapp.formats.loose import LARGEST_COUNT, as_count
from memoryapp.memory.locking import locked, touch
from memoryapp.models import Memory
from memoryapp.tasks import time_limit
from memoryapp.text import dollars, storable
from memoryapp.web.access import PageRequest
from memoryapp.web.inspector.day_chart import DayChart, tokens_of
from memoryapp.web.inspector.heading import Heading, with_origins
from memoryapp.web.inspector.largest_results import largest_results
from memoryapp.web.inspector.trajectory import named_turns
from memoryapp.web.responses import done

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "all": "All time"}
USUAL_PERIOD = "30"
COUNTING_SECONDS = 1.5
ROWS_SHOWN = 8
CONVERSATIONS_SHOWN = 5
MOST_CONVERSATIONS = 100
GROUPINGS = ("project", "branch", "agent", "model")


@require_GET
def overview(request: PageRequest) -> HttpResponse:
    memory = request.memory
    waiting = count_usage(memory.conversations.all(), should_stop=time_limit(COUNTING_SECONDS))
    period = request.GET.get("period", "")
    if period not in PERIODS:
        # Logs that were only just added may all be older.
        period = (
            USUAL_PERIOD
            if memory.daily_usage.filter(day__gte=_start_of(memory, USUAL_PERIOD)).exists()
            else "all"
        )
    usage = _narrowed(memory, None if period == "all" else _start_of(memory, period), request.GET)
    days = usage.by("day")
    shown: dict[str, Any] = {"periods": PERIODS, "period": period, "waiting": waiting, "days": days[::-1]}
    shown |= {"narrowed": _narrowings(request, usage), "chosen_days": bool(usage.until)}
    if days:
        total = total_of(days)
        measure = "cost" if total["usd"] and request.GET.get("measure") != "tokens" else "tokens"
        unused = usage.unused()
        listed = min(as_count(request.GET.get("conversations")) or CONVERSATIONS_SHOWN, MOST_CONVERSATIONS)
        groupings = _groupings(usage, measure, whole=request.GET.get("all", ""))
        costliest = usage.by("conversation", listed)
        shown |= {
            "total": total,
            "extras": usage.extras,
            "memory_percent": 100 * usage.extras["memory_tokens"] / (total["input_tokens"] or 1),
            "measure": measure,
            "chart": DayChart(days, usage.since, usage.until or memory.today(), measure),
            "conversations": _explained(usage, costliest),
            "of_other_projects": _explained(usage, _of_other_projects(usage, groupings[0][1], costliest)),
            "conversation_count": usage.count_conversations(),
            "more_conversations": min(listed + 20, MOST_CONVERSATIONS) if listed < MOST_CONVERSATIONS else 0,
            "groupings": groupings,
            "largest_results": largest_results(usage),
            "unused": unused if request.GET.get("unused") else unused[:ROWS_SHOWN],
            "unused_count": len(unused),
            "latest": LATEST_CONVERSATIONS,
        }
    return render(request, "inspector/_usage.html" if request.htmx else "inspector/usage.html", shown)


def _start_of(memory: Memory, period: str) -> date:
    return memory.today() - timedelta(days=int(period) - 1)


def _narrowed(memory: Memory, start: date | None, choices: QueryDict) -> Usage:
    """Days that were chosen take the place of the period."""
    only = {name: storable(choices.get(name, "")) for name in GROUPINGS if name in choices}
    try:
        since, until = sorted(date.fromisoformat(choices.get(name, "")) for name in ("since", "until"))
    except ValueError:
        return Usage(memory, start, only=only)
    return Usage(memory, since, until, only)


def _narrowings(request: PageRequest, usage: Usage) -> list[tuple[str, str]]:
    """What the page is narrowed to, each with the address that widens it again."""
    labels: dict[tuple[str, ...], str] = {}
    if usage.since and usage.until:
        days = dict.fromkeys(f"{day.day} {day:%b %Y}" for day in (usage.since, usage.until))
        labels["since", "until"] = " to ".join(days)
    for name in usage.only:
        labels[name,] = next((row["name"] for row in usage.by(name)), f"One {name}")
    return [
        (label, "?" + urlencode({key: str(value) for key, value in request.GET.items() if key not in names}))
        for names, label in labels.items()
    ]


def _groupings(usage: Usage, measure: str, *, whole: str) -> list[tuple[str, list[Row], int]]:
    """Each with its first rows and their full number."""
    tables = {name: _with_widths(usage.by(name), measure) for name in GROUPINGS}
    if not any(row["key"] for row in tables["branch"]):
        del tables["branch"]
    return [(name, rows if name == whole else rows[:ROWS_SHOWN], len(rows)) for name, rows in tables.items()]


def _of_other_projects(usage: Usage, projects: list[Row], listed: list[Row]) -> list[Row]:
    """The costliest conversation of each main project, which a costlier project would keep off the list."""
    keys = [row["key"] for row in projects[:CONVERSATIONS_SHOWN] if row["usd"]]
    shown = {row["key"] for row in listed}
    others = [pk for pk in usage.costliest_of(keys) if str(pk) not in shown]
    return replace(usage, among=others).by("conversation")


def _explained(usage: Usage, rows: list[Row]) -> list[Row]:
    """Conversations, each with its costliest turn in the period, and its compactions."""
    listed = usage.memory.conversations.filter(pk__in=[row["key"] for row in rows])
    conversations = {str(each.pk): each for each in with_origins(listed)}
    start, end = (moment.timestamp() for moment in usage.memory.span(usage.since, usage.until))
    for row in rows:
        if conversation := conversations.get(row["key"]):
            turns = outline_of(conversation).by_cost()
            turns = [turn for turn in turns if turn.usd and start <= turn.ends_at and turn.starts_at <= end]
            row["turn"] = next(iter(named_turns(conversation, turns[:1])), None)
            row["heading"] = Heading(conversation)
            row["compactions"] = list(main_compactions(conversation).values_list("pk", flat=True))
    return rows


def _with_widths(rows: list[Row], measure: str) -> list[Row]:
    values = [(row["usd"] or 0) if measure == "cost" else tokens_of(row) for row in rows]
    widths = [100 * value / (max(values) or 1) for value in values]
    return sorted(
        (row | {"width": width} for row, width in zip(rows, widths, strict=True)),
        key=lambda row: -row["width"],
    )


def _price(label: str, help_text: str = "") -> forms.FloatField:
    return forms.FloatField(label=label, required=False, min_value=0, max_value=100_000, help_text=help_text)


class TermsForm(forms.Form):
    input_price = _price("Input")
    output_price = _price("Output")
    cache_read_price = _price("Cache read", "Empty is the input price.")
    cache_write_price = _price("Cache write", "Empty is the input price.")
    window = forms.IntegerField(
        label="Window, in tokens",
        required=False,
        min_value=1,
        max_value=LARGEST_COUNT,
        help_text="For the inspector, where a log or a server names none.",
    )

    def clean(self) -> None:
        if any(value is not None for name, value in self.cleaned_data.items() if name != "window"):
            for name in ("input_price", "output_price"):
                if self.cleaned_data.get(name, 0) is None:
                    self.add_error(name, "A price needs both input and output. Enter 0 for what is free.")


@require_http_methods(["GET", "POST"])
def model_terms(request: PageRequest) -> HttpResponse:
    memory, model = request.memory, storable(request.GET.get("name", ""))[:NAME_LENGTH]
    stored = memory.model_terms.filter(model=model).values(*TermsForm.base_fields).first()
    form = TermsForm(request.POST if request.method == "POST" else None, initial=dict(stored or {}))
    if form.is_valid():
        with locked(memory):
            set_terms(memory=memory, model=model, **form.cleaned_data)
            touch(memory)
        return done(request, f"Saved the price and window of {model or 'calls that name no model'}.")
    prices = PriceList(memory.pk)
    listed = None if prices.is_own(model) else prices.rates(model, timezone.now(), 0)
    known = f"{dollars(listed.input)} in and {dollars(listed.output)} out" if listed else ""
    return render(request, "inspector/_model.html", {"form": form, "model": model, "known": known})
