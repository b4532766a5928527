from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def ask_about_the_index(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The index shows a model more than these memories' owners agreed to."""
    memories = apps.get_model("memoryapp", "Memory").objects.using(schema_editor.connection.alias)
    memories.update(index_enabled=False, index_chosen=False)


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="importrow",
            name="expires_on",
            field=models.DateField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="importrow",
            name="paths",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="importrow",
            name="use_when",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="memory",
            name="index_chosen",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="index_enabled",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="note",
            name="expires_on",
            field=models.DateField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="note",
            name="paths",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="note",
            name="use_when",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="noteversion",
            name="expires_on",
            field=models.DateField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="noteversion",
            name="paths",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="noteversion",
            name="use_when",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="proposal",
            name="expires_on",
            field=models.DateField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="proposal",
            name="paths",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="proposal",
            name="use_when",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.RunPython(ask_about_the_index, migrations.RunPython.noop),
    ]
