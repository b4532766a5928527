import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0002_note_conditions"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="ask_in_client",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="agent",
            name="status_line",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="announcedcall",
            name="project",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memoryapp.project",
            ),
        ),
        migrations.AddField(
            model_name="announcedcall",
            name="remote",
            field=models.CharField(blank=True, max_length=1024),
        ),
        migrations.AddField(
            model_name="conversation",
            name="private",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="hooksession",
            name="told_of_waiting",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="project",
            name="includes_nested",
            field=models.BooleanField(null=True),
        ),
        # In two steps, so that the projects which exist are left undecided.
        migrations.AlterField(
            model_name="project",
            name="includes_nested",
            field=models.BooleanField(default=False, null=True),
        ),
        migrations.AddField(
            model_name="project",
            name="other_paths",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="project",
            name="recording",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="project",
            name="remote",
            field=models.CharField(blank=True, max_length=1024),
        ),
        migrations.AddField(
            model_name="project",
            name="subfolder",
            field=models.CharField(blank=True, max_length=1024),
        ),
        migrations.AddField(
            model_name="proposal",
            name="project_remote",
            field=models.CharField(blank=True, max_length=1024),
        ),
    ]
