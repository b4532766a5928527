from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0011_time_zones"),
    ]

    operations = [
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
    ]
