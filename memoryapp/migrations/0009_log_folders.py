from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0008_operations_and_removed_files"),
    ]

    operations = [
        migrations.AddField(
            model_name="dailyusage",
            name="folder",
            field=models.CharField(blank=True, max_length=1024),
        ),
        migrations.AddField(
            model_name="sessionlog",
            name="folder",
            field=models.CharField(blank=True, max_length=1024),
        ),
    ]
