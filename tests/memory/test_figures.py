import pytest

from memoryapp.memory.agents.figures import find_figure


@pytest.mark.parametrize(
    "text",
    [
        "Q3 revenue was $4.2M.",
        "Revenue in 2024 was 4.2 million.",
        "Churn in February was 7.5%.",
        "We have 1,240 active customers.",
        "We had 2000 customers last year.",
        "The average order value is 83.",
        "Headcount: 212",
        "The Acme contract is worth 90k EUR.",
        "Show revenue in millions. Last year it was €12m.",
        "Orders fell last week, from 90 to 71.",
        "Visitors in May were 8,200.",
        "ARR hit 3.1bn.",
        "Q3 revenue 4.2M",
        "Revenue was five million dollars.",
        "We sold 1200 widgets in March.",
        "The number of subscribers is 48211.",
    ],
)
def test_a_value_from_data_is_kept_out(text):
    assert find_figure(text) == "a value from data"


@pytest.mark.parametrize(
    "text",
    [
        "ARR means annual recurring revenue.",
        "An active customer is one who ordered in the last 90 days.",
        "Churn is defined as cancellations over opening accounts.",
        "Net revenue is gross revenue minus refunds.",
        "We define a whale as anyone on the top plan.",
        "Margin = profit / revenue",
        "A trial counts as churned after a month.",
        "Active user means a user who logged in this week.",
        "Revenue excludes VAT.",
        "Net revenue is gross revenue less refunds.",
        "Conversion rate is signups / visitors.",
        "A customer is active when they have ordered in the last 30 days.",
        "A customer is churned if they have not paid for 60 days.",
    ],
)
def test_a_business_definition_is_kept_out(text):
    assert "definition" in find_figure(text)


@pytest.mark.parametrize(
    "text",
    [
        "Show revenue in millions.",
        "Show revenue in millions of USD with 2 decimal places.",
        "Round churn to 1 decimal.",
        "Format amounts like $1.2M.",
        "Show percentages as 12.5%, not 0.125.",
        "List the top 10 customers first in every report.",
        "Send the sales report by 9:30 on the 1st.",
        "The fiscal year starts on 1 April.",
        "Compare revenue to 2023 in every chart.",
        "We use Python 3.12 and PostgreSQL 16.",
        "The dev server runs on port 8080.",
        "Keep lines under 100 characters and indent with 4 spaces.",
        "Keep test coverage above 90%.",
        "Use $1 and $2 as SQL placeholders.",
        "When I say ship it, I mean push to main.",
        "Use the median, not the mean, for prices.",
        "Use the legacy accounts table.",
        "The user prefers answers of at most 3 sentences.",
        "The user is a nurse who works nights.",
        "The user means well-formed XML when they say markup.",
        "The user has 2 children.",
        "I am 100% sure that I prefer tea.",
        "Prefer a 50% smaller font in footnotes.",
        "Split the data 80% train and 20% test.",
        "The rate limit is 100 requests a minute.",
        "Set the frame rate to 60.",
        "Set the learning rate to 0.001.",
        "Always show 5 orders per page.",
        "Use OAuth 2 clients for sign-in.",
        "Use Postgres 16 for user accounts.",
        "Sales reports are due at 9 on Monday.",
    ],
)
def test_formats_and_ways_of_working_pass(text):
    assert find_figure(text) is None
