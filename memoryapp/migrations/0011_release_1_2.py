import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from memoryapp.memory.paths import is_repository


def hide_deleted_private_sessions(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Release 1.1 kept them as private rows with no title."""
    sessions = apps.get_model("memoryapp", "Conversation").objects.using(editor.connection.alias)
    sessions.filter(private=True, title="").exclude(external_id="").update(deleted=True)


def settle_nested_repositories(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A project from release 1.0 included the repositories below it, unless it was itself one."""
    projects = apps.get_model("memoryapp", "Project").objects.using(editor.connection.alias)
    for project in projects.filter(includes_nested__isnull=True):
        is_one = is_repository(project.path, remote=project.remote, subfolder=project.subfolder)
        projects.filter(pk=project.pk).update(includes_nested=not is_one)


def rename_tasks(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    tasks = apps.get_model("django_tasks_database", "DBTaskResult").objects.using(editor.connection.alias)
    for old, new in {
        "memoryapp.chat.learning.runs.learn": "memoryapp.learning.runs.learn",
        "memoryapp.chat.setup.downloads.download_model": "memoryapp.providers.downloads.download_model",
    }.items():
        tasks.filter(task_path=old).update(task_path=new)


class Migration(migrations.Migration):
    dependencies = [
        ("django_tasks_database", "0001_initial"),
        ("memoryapp", "0010_replacing_and_review"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="browser_zone",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="memory",
            name="time_zone",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="tally",
            name="zone",
            field=models.CharField(default="UTC", max_length=64),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="passes",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="outdated_calls",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="conversation",
            name="deleted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="paused",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="withheld_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="hooksession",
            name="is_new_fork",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="RecordingGap",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.DateTimeField(blank=True, null=True)),
                ("end", models.DateTimeField(blank=True, null=True)),
                ("folders", models.JSONField(default=list)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gaps",
                        to="memoryapp.project",
                    ),
                ),
            ],
        ),
        migrations.RunPython(hide_deleted_private_sessions, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="proposal",
            name="hold",
            field=models.CharField(
                blank=True,
                choices=[
                    ("no_quote", "The quote is not in any message of yours."),
                    ("unsupported", "The quote does not seem to ask for this."),
                    ("in_doubt", "Your whole sentence may mean something else."),
                    ("too_many", "This agent has changed many notes in a short time."),
                    ("told", "It would change a note that you wrote or asked for."),
                    ("turned_down", "You deleted or denied something like this before."),
                    ("erased", "You have erased notes since this was said, and it may be one of them."),
                    ("conflict", "It may repeat or contradict a note that you have."),
                    ("review", "This is a fix for something in Review."),
                    ("loose_match", "This note matches the description only in part."),
                    ("title", "Its title may say something else than its text."),
                    ("figure", "It may hold a figure from your data, or a business definition."),
                    ("check", "It adds, changes or ends a check on commands."),
                ],
                max_length=16,
            ),
        ),
        migrations.RemoveField(model_name="memory", name="index_chosen"),
        migrations.RemoveField(model_name="importrow", name="former_keys"),
        migrations.RunPython(settle_nested_repositories, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="project", name="includes_nested", field=models.BooleanField(default=False)
        ),
        migrations.RunPython(rename_tasks, migrations.RunPython.noop),
        migrations.AddField(
            model_name="note", name="import_file", field=models.CharField(blank=True, max_length=64)
        ),
        migrations.AddField(
            model_name="importrow", name="import_file", field=models.CharField(blank=True, max_length=64)
        ),
        migrations.AddField(
            model_name="importrow", name="is_section", field=models.BooleanField(default=False)
        ),
        migrations.AddField(
            model_name="importpreview", name="send", field=models.CharField(blank=True, max_length=16)
        ),
        migrations.AddField(
            model_name="importpreview", name="replaces", field=models.BooleanField(blank=True, null=True)
        ),
        migrations.AddField(
            model_name="project", name="former_remotes", field=models.JSONField(blank=True, default=list)
        ),
    ]
