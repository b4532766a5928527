from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0003_repositories_and_privacy"),
    ]

    operations = [
        migrations.AddField(
            model_name="ledger",
            name="index",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="note",
            name="times_used",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="receipt",
            name="block_tokens",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="receipt",
            name="delivery",
            field=models.CharField(
                choices=[
                    ("taken", "Taken by the client"),
                    ("unconfirmed", "The hook ended before the client took its answer"),
                    ("discarded", "The client discarded the hook’s answer"),
                ],
                default="taken",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="listed",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="receipt",
            name="to_verify",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="receipt",
            name="unlisted",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
