import html
import re


def words_on(response):
    """The words of a page's main part, or of a fragment, with single spaces between them."""
    assert response.status_code == 200
    main = re.search(r"<main\b.*</main>", response.text, re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main[0] if main else response.text)).split())
