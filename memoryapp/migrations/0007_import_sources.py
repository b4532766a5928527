from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0006_usage_and_prices"),
    ]

    operations = [
        migrations.AddField(
            model_name="importpreview",
            name="categories",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="importrow",
            name="former_keys",
            field=models.JSONField(default=list),
        ),
    ]
