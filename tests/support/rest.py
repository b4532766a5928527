import json

from django.test import Client

from memoryapp.accounts.tokens import create_token


class Rest:
    """The REST API through Django's test client, with a new token of the given role."""

    def __init__(self, memory, role="owner", name="Script"):
        self.agent, self.token = create_token(memory=memory, name=name, role=role)
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.token}"})

    def get(self, path, **query):
        return self.client.get(f"/api/v1{path}", query)

    def send(self, method, path, body=None, **headers):
        content = "" if body is None else json.dumps(body)
        return self.client.generic(method, f"/api/v1{path}", content, "application/json", headers=headers)

    def post(self, path, body=None, **headers):
        return self.send("POST", path, body, **headers)

    def patch(self, path, body=None, **headers):
        return self.send("PATCH", path, body, **headers)

    def delete(self, path, **headers):
        return self.send("DELETE", path, **headers)
