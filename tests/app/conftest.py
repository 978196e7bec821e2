import io
import re

import pytest

from evenhand.app.pages import create_app

HOST = "127.0.0.1:8000"


class User:
    """Fills in the app's forms as a browser would send them, with no server."""

    def __init__(self, folder):
        self.folder, self.app = folder, create_app(folder, "secret", 8000, 2**20)
        self.client = self.app.test_client()
        self.get("/?token=secret")

    def get(self, path, **rest):
        return self.client.get(path, base_url=f"http://{HOST}", **rest)

    def post(self, path, data=None, **rest):
        return self.client.post(path, base_url=f"http://{HOST}", data=data, **rest)

    def upload(self, content, name="people.csv"):
        answer = self.post("/audits", {"file": (io.BytesIO(content), name)})
        return answer.location.removesuffix("/table")

    def finish(self, answer):
        """Waits for the run that a form began, and gives the page that it ends on."""
        assert answer.status_code == 303, re.findall('class="error".*', answer.text)
        while self.get(f"{answer.location}/state").json["state"] == "running":
            pass
        return self.get(answer.location)


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "audits")
