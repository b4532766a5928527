import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0015_outlines_and_branches"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="repeat",
            name="folder",
        ),
        migrations.RemoveField(
            model_name="repeat",
            name="project",
        ),
        migrations.AddField(
            model_name="repeat",
            name="note",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="memoryapp.note",
            ),
        ),
        migrations.AddField(
            model_name="saying",
            name="sentence",
            field=models.PositiveSmallIntegerField(default=0),
        ),
    ]
