"""A user of the app, who fills in its forms without a browser."""

import io
import re

from bs4 import BeautifulSoup

from evenhand.app.pages import create_app

HOST = "127.0.0.1:8000"


class Screen:
    """A page, with its form filled in as it came."""

    def __init__(self, answer):
        self.status, self.page = answer.status_code, BeautifulSoup(answer.text, "html.parser")
        self.address = answer.request.path
        self.text = " ".join(self.page.main.get_text(" ").split())
        self.form = self.page.select_one("main form")
        self.action = self.form and self.form["action"]
        self.step = self.action and self.action.rpartition("/")[2]

    def __getitem__(self, selector):
        return " ".join(self.page.select_one(selector).get_text(" ").split())

    @property
    def filled(self):
        found = {}
        for each in self.form.select("input:not([type=file]), select"):
            values = found.setdefault(each["name"], [])
            if each.name == "select":
                values.append((each.select_one("[selected]") or each.option)["value"])
            elif each["type"] in ("text", "hidden") or each.has_attr("checked"):
                values.append(each.get("value", "on" if each["type"] == "checkbox" else ""))
        return found

    @property
    def suggested(self):
        labels = [e for e in self.form.select("label, option") if e.text.endswith("(suggested)")]
        return {(e.input or e.parent)["name"]: (e.input or e)["value"] for e in labels}

    @property
    def refusal(self):
        """The name of the field that holds the error, if any does, and the error."""
        field = self.page.select_one(".field.wrong :is(input, select)")
        return field and field["name"], self[".error"]


class User:
    """Fills in the app's forms as a browser would send them, with no server."""

    def __init__(self, folder):
        self.folder, self.app = folder, create_app(folder, "secret", 8000, 2**21)
        self.client = self.app.test_client()
        self.get("/?token=secret")

    def get(self, path, **rest):
        return self.client.get(path, base_url=f"http://{HOST}", **rest)

    def post(self, path, data=None, **rest):
        return self.client.post(path, base_url=f"http://{HOST}", data=data, **rest)

    def upload(self, content, name="people.csv"):
        answer = self.post("/audits", {"file": (io.BytesIO(content), name)})
        return answer.location.removesuffix("/table")

    def begin(self, job, content, name="people.csv"):
        form = {"job": job, "file": (io.BytesIO(content), name)}
        return Screen(self.post("/audits", form, follow_redirects=True))

    def open(self, path):
        return Screen(self.get(path, follow_redirects=True))

    def go_on(self, screen, changes=None):
        """Sends the form with these changes, and waits for any run that it begins."""
        answer = self.post(screen.action, screen.filled | (changes or {}))
        if "/runs/" in (answer.location or ""):
            return Screen(self.finish(answer))
        return self.open(answer.location) if answer.location else Screen(answer)

    def walk(self, screen, answers=None, until=None):
        """Accepts every suggestion and gives each answer where it is asked, up to a refusal."""
        while screen.status == 200 and "/runs/" not in screen.address and screen.step != until:
            own = {name: v for name, v in (answers or {}).items() if name in screen.filled}
            screen = self.go_on(screen, screen.suggested | own)
        return screen

    def finish(self, answer):
        """Waits for the run that a form began, and gives the page that it ends on."""
        assert answer.status_code == 303, re.findall('class="error".*', answer.text)
        while self.get(f"{answer.location}/state").json["state"] == "running":
            pass
        return self.get(answer.location)
