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


class Form(HTMLParser):
    """What a browser would send."""

    def __init__(self, html):
        super().__init__()
        self.values, self.options, self.open = {}, {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, value = attributes.get("name"), attributes.get("value") or ""
        if tag in ("select", "textarea"):
            self.open = (tag, name)
        elif tag == "option" or attributes.get("type") == "radio":
            name = name or self.open[1]
            self.options.setdefault(name, []).append(value)
            if {"selected", "checked"} & attributes.keys() or (tag == "option" and name not in self.values):
                self.values[name] = value
        elif attributes.get("type") == "checkbox":
            self.values |= {name: "on"} if "checked" in attributes else {}
        elif tag == "input" and name:
            self.values[name] = value

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]], self.open = data.strip(), None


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
