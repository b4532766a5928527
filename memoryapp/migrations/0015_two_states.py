from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from memoryapp.memory.paths import is_repository


def settle_nested_repositories(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A project from release 1.0 included the repositories below it, unless it was itself one."""
    projects = apps.get_model("memoryapp", "Project").objects.using(editor.connection.alias)
    for project in projects.filter(includes_nested=None):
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
        ("memoryapp", "0014_more_holds"),
    ]

    operations = [
        migrations.RemoveField(model_name="importrow", name="former_keys"),
        migrations.RunPython(settle_nested_repositories, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="project", name="includes_nested", field=models.BooleanField(default=False)
        ),
        migrations.RunPython(rename_tasks, migrations.RunPython.noop),
    ]
