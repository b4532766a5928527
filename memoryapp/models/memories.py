from datetime import date, datetime, time, tzinfo
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryapp import limits
from memoryapp.models.accounts import Tenant, User
from memoryapp.models.base import PublicModel
from memoryapp.zones import computer_zone


class Saves(models.TextChoices):
    ASK = "ask", "Ask first"
    AUTO = "auto", "Save, and let me undo"
    OFF = "off", "Off"


class Memory(PublicModel):
    """One person's memory in one tenant. Everything else hangs off it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="memories")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memories")
    # Rises with every change, so that open pages and each process's index can catch up.
    revision = models.PositiveBigIntegerField(default=0)

    enabled = models.BooleanField(default=True)
    saves = models.CharField(max_length=8, choices=Saves, default=Saves.ASK)
    learning_enabled = models.BooleanField(default=True)
    recall_limit = models.PositiveSmallIntegerField(default=8)
    index_enabled = models.BooleanField(default=True)
    budget = models.PositiveIntegerField(default=8_000)
    keep_figures_out = models.BooleanField(default=False)
    # How long the text of recorded requests is kept; 0 is for ever.
    retention_days = models.PositiveSmallIntegerField(default=90)
    # IANA names: the zone that the user chose, and the one that a team member's browser last reported.
    time_zone = models.CharField(max_length=64, blank=True)
    browser_zone = models.CharField(max_length=64, blank=True)
    # When the status line last said that sessions are unread.
    told_of_unread = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "memories"
        constraints = [models.UniqueConstraint(fields=["user", "tenant"], name="one_memory_per_tenant")]

    @property
    def figures_rule_applies(self) -> bool:
        return self.keep_figures_out or self.tenant.enforce_figures_rule

    @property
    def zone(self) -> tzinfo:
        """Every day that is shown, filtered by, summed by or expired on is a day in this zone."""
        return ZoneInfo(self.time_zone) if self.time_zone else self.usual_zone

    @property
    def usual_zone(self) -> tzinfo:
        return ZoneInfo(self.browser_zone) if self.browser_zone else computer_zone()

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone)

    def today(self) -> date:
        return self.local(timezone.now()).date()

    def span(self, first: date | None, last: date | None) -> tuple[datetime, datetime]:
        """The first and last moments of these days. None leaves that end open."""
        # The calendar's own first and last days cannot be moved to another zone.
        first, last = (
            min(max(day, date(2, 1, 1)), date(9998, 1, 1)) for day in (first or date.min, last or date.max)
        )
        start, end = datetime.combine(first, time.min, self.zone), datetime.combine(last, time.max, self.zone)
        # Where clocks go back at midnight, the last hour comes twice.
        return start, end.replace(fold=1)


class ProjectQuerySet(models.QuerySet["Project"]):
    def current(self) -> "ProjectQuerySet":
        return self.filter(removed_at=None)


class Project(PublicModel):
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="projects")
    name = models.CharField(max_length=limits.PROJECT_NAME_LENGTH)
    path = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    other_paths = models.JSONField(default=list, blank=True)
    # Its repository, as host/owner/name, and its folder in there unless that is the top.
    remote = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    subfolder = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    # What its repository was called before, which other clones may still use.
    former_remotes = models.JSONField(default=list, blank=True)
    # Whether separate repositories below its folders belong to it.
    includes_nested = models.BooleanField(default=False)
    # Whether outside agents' sessions in it are recorded.
    recording = models.BooleanField(default=True)
    removed_at = models.DateTimeField(null=True, blank=True)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        ordering = ["name", "created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "path"],
                condition=Q(removed_at=None) & ~Q(path=""),
                name="one_project_per_path",
            ),
        ]

    @property
    def repository(self) -> str:
        """The remote and the subfolder in one line, as files name a project."""
        return f"{self.remote}//{self.subfolder}" if self.remote and self.subfolder else self.remote

    @property
    def folders(self) -> list[str]:
        return [folder for folder in (self.path, *self.other_paths) if folder]


class Category(PublicModel):
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="categories")
    name = models.CharField(max_length=limits.CATEGORY_NAME_LENGTH)
    # Case-folded in Python, because SQLite's lower() knows only ASCII.
    name_key = models.TextField()
    guidance = models.TextField(blank=True)
    auto_recall = models.BooleanField(default=True)
    # "About you", the built-in category.
    is_profile = models.BooleanField(default=False)
    deleted_at = models.DateTimeField(null=True, blank=True)
    deleted_in = models.ForeignKey("Batch", models.SET_NULL, null=True, blank=True, related_name="categories")

    class Meta:
        verbose_name_plural = "categories"
        ordering = ["-is_profile", "name_key"]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "name_key"], condition=Q(deleted_at=None), name="one_category_per_name"
            ),
            models.UniqueConstraint(fields=["memory"], condition=Q(is_profile=True), name="one_profile"),
        ]
