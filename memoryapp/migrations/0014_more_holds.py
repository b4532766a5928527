from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0013_what_stays_unrecorded"),
    ]

    operations = [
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
                ],
                max_length=16,
            ),
        ),
    ]
