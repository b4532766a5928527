"""The pages as htmx asks for them, and their replies as a person would read them."""

import json
from html.parser import HTMLParser

from django.urls import reverse


class Reply(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response = response
        self.status = response.status_code
        self.html = response.content.decode()
        self.events = json.loads(response.headers.get("HX-Trigger", "{}"))
        self.tags = []
        self._words = []
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append({"tag": tag, **dict(attributes)})

    def handle_data(self, data):
        self._words.append(data)

    @property
    def text(self):
        return " ".join("".join(self._words).split())

    @property
    def toast(self):
        return self.events["toast"]["message"]

    @property
    def undo_url(self):
        return self.events["toast"]["undoUrl"]

    @property
    def refusal(self):
        return self.events["refused"]["message"]

    @property
    def note_ids(self):
        return [
            tag["id"].removeprefix("note-") for tag in self.tags if "note" in tag.get("class", "").split()
        ]

    def element(self, element_id):
        return next(tag for tag in self.tags if tag.get("id") == element_id)

    def value_of(self, name):
        return next(tag.get("value") for tag in self.tags if tag.get("name") == name)


class Pages:
    """`pages.post("note-edit", note.pk, text="...")`. A name that starts with a slash is an address."""

    def __init__(self, client):
        self.client = client

    def get(self, name, /, *arguments, **query):
        return Reply(self.client.get(_url(name, arguments), query, headers={"HX-Request": "true"}))

    def post(self, name, /, *arguments, query=None, **data):
        url = _url(name, arguments)
        return Reply(self.client.post(url, data, query_params=query, headers={"HX-Request": "true"}))


def _url(name, arguments):
    return name if name.startswith("/") else reverse(name, args=arguments)
