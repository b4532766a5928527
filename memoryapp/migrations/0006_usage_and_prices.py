import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0005_titles_and_holds"),
    ]

    operations = [
        migrations.CreateModel(
            name="DailyUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("model", models.CharField(blank=True, max_length=255)),
                ("calls", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("cached_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("usd", models.FloatField(default=0)),
                ("unpriced_calls", models.PositiveIntegerField(default=0)),
                ("unreported_calls", models.PositiveIntegerField(default=0)),
                ("memory_tokens", models.PositiveBigIntegerField(default=0)),
                ("cache_breaks", models.PositiveIntegerField(default=0)),
                ("cache_break_tokens", models.PositiveBigIntegerField(default=0)),
                ("cache_break_usd", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="ModelTerms",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=255)),
                ("input_price", models.FloatField(blank=True, null=True)),
                ("output_price", models.FloatField(blank=True, null=True)),
                ("cache_read_price", models.FloatField(blank=True, null=True)),
                ("cache_write_price", models.FloatField(blank=True, null=True)),
                ("window", models.PositiveIntegerField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveBigIntegerField(blank=True, null=True)),
                ("price_list", models.CharField(max_length=32)),
                ("has_copies", models.BooleanField(default=False)),
                ("loaded", models.JSONField(default=list)),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="may_search_conversations",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="cache_write_tokens",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="hour_cache_write_tokens",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="is_counted",
            field=models.BooleanField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="part",
            name="tool_use",
            field=models.CharField(blank=True, max_length=8, null=True),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(fields=["response_id"], name="call_by_response"),
        ),
        migrations.AddIndex(
            model_name="part",
            index=models.Index(
                condition=models.Q(("kind", "tool_result")), fields=["-tokens"], name="result_by_size"
            ),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="daily_usage",
                to="memoryapp.conversation",
            ),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="daily_usage",
                to="memoryapp.memory",
            ),
        ),
        migrations.AddField(
            model_name="modelterms",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="model_terms",
                to="memoryapp.memory",
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="conversation",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="tally", to="memoryapp.conversation"
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="memory",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="tallies", to="memoryapp.memory"
            ),
        ),
        migrations.AddIndex(
            model_name="dailyusage",
            index=models.Index(fields=["memory", "day"], name="usage_by_day"),
        ),
        migrations.AddConstraint(
            model_name="modelterms",
            constraint=models.UniqueConstraint(fields=("memory", "model"), name="one_price_per_model"),
        ),
    ]
