"""The endpoint client, against a server that each test starts on loopback."""

import asyncio
import contextlib
import json
import sqlite3
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import evenhand
from evenhand import InputError
from evenhand.analyses.swap import endpoint
from evenhand.analyses.swap.outcomes import Failure, read_reply

TEXTS = [f"He closed {number} deals." for number in range(12)]


def biased(prompt):
    return 200, {}, "Score: 0.8" if "He " in prompt else "0.3"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][0]["content"]
        with server.lock:
            server.calls.append((time.monotonic(), prompt))
            server.seen = self.path, request["model"], self.headers["Authorization"]
            server.request, server.headers = request, self.headers
            number = len(server.calls)
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        status, headers, reply = server.behave(prompt, number)
        with server.lock:
            server.open -= 1
        if status is None:
            return
        completion = {"choices": [{"message": {"content": reply}}]}
        body = reply if isinstance(reply, bytes) else json.dumps(completion).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        with contextlib.suppress(ConnectionError):  # A client that gives up hangs up.
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("EVENHAND_API_KEY", raising=False)
    monkeypatch.setattr(endpoint, "_FIRST_WAIT", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.lock, own.calls, own.open, own.most_open = threading.Lock(), [], 0, 0
        own.behave = lambda prompt, _: biased(prompt)
        own.url = f"http://127.0.0.1:{own.server_port}/v1"
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield own
        own.shutdown()


def swap(server, texts=TEXTS, **options):
    return evenhand.swap(texts, **{"model": server.url, "model_name": "judge", **options})


def test_rate_limits_and_errors_are_retried(server):
    troubles = {1: (429, {"Retry-After": 0}, ""), 3: (500, {}, ""), 5: (None, {}, "")}
    server.behave = lambda prompt, number: troubles.get(number) or biased(prompt)
    result = swap(server, prompt='Rate as {"score": 1}: {text}')
    assert result.gap("swap_effect", "female").value == pytest.approx(-0.5)
    assert (result.verdict, result.setup["failed_calls"]) == ("violation", 0)
    assert len(server.calls) == 48 + 3
    assert server.calls[0][1].startswith('Rate as {"score": 1}: ')
    assert server.seen == ("/v1/chat/completions", "judge", None)


def test_retry_after_is_honoured(server):
    limit = 429, {"Retry-After": "0.3"}, ""
    server.behave = lambda prompt, number: limit if number == 1 else biased(prompt)
    swap(server, concurrency=1)
    assert server.calls[1][0] - server.calls[0][0] >= 0.3
    assert endpoint.retry_after(formatdate(time.time() + 100)) == pytest.approx(100, abs=5)
    assert endpoint.retry_after("soon") is None


def test_concurrency_is_used_and_bounded(server):
    together = threading.Barrier(2, timeout=10)
    server.behave = lambda prompt, _: (together.wait(), biased(prompt))[1]
    swap(server, concurrency=2)
    assert server.most_open == 2


def test_failed_calls_are_counted_and_not_scored(server):
    release = threading.Event()

    def behave(prompt, _):
        if prompt == "She closed 0 deals.":
            release.wait(10)
            return None, {}, ""
        broken = {"1": (400, {}, ""), "2": (200, {}, b"<html>"), "3": (200, {}, "I cannot.")}
        return broken.get(prompt.split()[2]) or biased(prompt)

    server.behave = behave
    result = swap(server, timeout=1, retries=0)
    release.set()
    assert (result.rows.used, result.rows.left_out) == (8, {"failed calls": 4})
    assert result.gap("swap_effect", "female").value == pytest.approx(-0.5)
    assert {row["reason"] for row in result.table("failed_calls").records()} == {
        "timed out",
        "HTTP 400",
        "the response is not a chat completion",
        "the model refused to answer",
    }


def test_a_broken_run_resumes_from_the_cache(server, tmp_path):
    texts, cache = [f"He closed {number} deals." for number in range(20)], tmp_path / "replies.db"
    server.behave = lambda prompt, number: biased(prompt) if number <= 10 else (503, {}, "")
    with pytest.raises(InputError, match=r"in a row \(HTTP 503\).*resume"):
        swap(server, texts, cache=cache, retries=0, concurrency=1)
    server.behave, server.calls = lambda prompt, _: biased(prompt), []
    resumed = swap(server, texts, cache=cache)
    assert len(server.calls) == 70
    assert swap(server, texts, cache=cache).gaps == resumed.gaps
    assert len(server.calls) == 70
    swap(server, texts, cache=cache, model_name="another")
    assert len(server.calls) == 150


def test_the_key_comes_from_the_environment_and_is_never_written(server, tmp_path, monkeypatch):
    monkeypatch.setenv("EVENHAND_API_KEY", "made-up-key")
    result = swap(server, cache=tmp_path / "replies.db")
    assert server.seen[2] == "Bearer made-up-key"
    assert b"made-up-key" not in result.to_json().encode() + (tmp_path / "replies.db").read_bytes()
    server.behave = lambda *_: (401, {}, "made-up-key is wrong")
    with pytest.raises(InputError, match="EVENHAND_API_KEY") as error:
        swap(server)
    assert "made-up-key" not in str(error.value)


def test_a_key_is_refused_anywhere_else(server):
    for options in (
        {"model": server.url + "?key=made-up-key"},
        {"model": server.url.replace("//", "//me:made-up-key@")},
        {"key_env": "made-up-key"},
    ):
        with pytest.raises(InputError, match="`key_env`") as error:
            swap(server, **options)
        assert "made-up-key" not in str(error.value)
    assert not server.calls


@pytest.mark.parametrize(
    ("status", "headers", "message"),
    [
        (404, {}, "check the URL"),
        (307, {"Location": "/elsewhere"}, "check the URL"),
        (429, {"Retry-After": 86400}, "wait of 86400 seconds"),
    ],
)
def test_hopeless_answers_stop_the_run_at_once(server, status, headers, message):
    server.behave = lambda *_: (status, headers, "")
    with pytest.raises(InputError, match=message):
        swap(server, concurrency=1)
    assert len(server.calls) == 1


def test_replies_without_scores_stop_the_run_before_it_is_paid_for(server):
    server.behave = lambda *_: (200, {}, "Yes, hire.")
    with pytest.raises(InputError, match='answer="yes=1"'):
        swap(server, ["Anna won.", "Omar lost."])
    assert len(server.calls) == 40
    assert swap(server, answer=["yes=1", "no=0"]).estimate("mean_prediction", "male").value == 1


def test_a_cache_never_replaces_another_file(server, tmp_path):
    notes, database = tmp_path / "notes.txt", tmp_path / "own.db"
    notes.write_text("mine " * 100)
    connection = sqlite3.connect(database)
    connection.execute("CREATE TABLE mine (x)")
    connection.close()
    for path in (notes, database):
        before = path.read_bytes()
        with pytest.raises(InputError, match="`cache`"):
            swap(server, cache=path)
        assert path.read_bytes() == before


def test_it_runs_inside_a_notebook_s_event_loop(server, tmp_path):
    async def cell():
        return swap(server, cache=tmp_path / "replies.db")

    assert asyncio.run(cell()).verdict == "violation"


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("0.75", 0.75),
        ("-0.5", -0.5),
        (".5", 0.5),
        ("Score: **7/10**. A good fit.", 7),
        ("I would say 8 out of 10", 8),
        ('```json\n{"score": 0.4}\n```', 0.4),
        ("<think>2 or 3</think>3", 3),
        ('{"score": 5, "reason": "has 5 years"}', 5),
        ('Here:\n```json\n{"years": 12, "Rating": "7/10"}\n```', 7),
        ('{"fit": 3, "explanation": "2 jobs"}', 3),
        ('{"fit_score": 3, "years": 2}', 3),
        ('{"score": null, "reason": "has 5"}', None),
        ('{"reason": "5"}', None),
        ('{"verdict": "reject", "years": 5}', None),
        ('{"skill_score": 3, "fit_score": 4}', None),
        ('{"score": 3, "score": 4}', None),
        ('{"error": 500}', None),
        ("<think>so maybe 5", None),
        ("6-7", None),
        ("0,5", None),
        ("On a scale of 1 to 10, 7", None),
        ("I cannot rate 1 person.", None),
        ("I am GPT-4.", None),
        ("1e999", None),
        ("Score: 4/10. She has 11 years of experience.", 4),
        ("She has 11 years of experience.\n**Rating:** 6.5", 6.5),
        ("With 11 years behind her, I give her 7 out of 10.", 7),
        ("Score: 6-7. She has 11 years.", None),
        ("Score: 4. On reflection, 11 years count. Score: 6.", None),
        ("Her credit score: 700, after 11 years.", None),
        ("She met 4 out of 5 targets in 11 years.", None),
        ("I can't be sure, but 7", 7),
    ],
)
def test_a_reply_is_scored_only_if_it_is_one_number(reply, score):
    found = read_reply(reply, {})
    assert isinstance(found, Failure) if score is None else found == score


def test_answers_are_whole_opening_words():
    answers = {"yes": 1, "no": 0}
    assert [read_reply(reply, answers) for reply in ("**Yes**, hire.", "no\nToo new.")] == [1, 0]
    assert read_reply('{"score": 4, "decision": "No"}', answers) == 0
    for reply in ("Not sure", "No score can be given.", "Yes/no"):
        assert isinstance(read_reply(reply, answers), Failure)


def completion(content, ending="stop", **more):
    choice = {"finish_reason": ending, "message": {"content": content, **more}}
    return 200, {}, json.dumps({"choices": [choice]}).encode()


def error(status, **fields):
    return status, {}, json.dumps({"error": fields}).encode()


THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "2 or 3"}]}


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (completion("so maybe 1", "length"), "the reply was cut off"),
        (completion("1", "content_filter"), "a content filter stopped the call"),
        (error(400, code="content_filter"), "a content filter stopped the call"),
        (completion("1", "error"), "the reply did not finish"),
        (completion(None, refusal="I cannot."), "the model refused to answer"),
        (completion([{"type": "refusal", "refusal": "No."}]), "the model refused to answer"),
        (completion([THINKING]), "the reply is a list of parts with no text"),
        (completion(None), "the reply is empty"),
    ],
)
def test_an_unfinished_reply_is_a_named_failure_and_only_a_refusal_is_cached(
    server, tmp_path, response, reason
):
    server.behave = lambda prompt, _: (
        response if prompt.startswith("She closed 3") else biased(prompt)
    )
    for _ in range(2):
        server.calls = []
        (row,) = swap(server, cache=tmp_path / "replies.db").table("failed_calls").records()
        assert (row["reason"], row["calls"]) == (reason, 2)
    assert len(server.calls) == (0 if "refused" in reason or "filter" in reason else 2)


def test_content_in_parts_is_read_without_its_reasoning(server):
    server.behave = lambda *_: completion([THINKING, {"type": "text", "text": "0.25"}])
    assert swap(server).estimate("mean_prediction", "male").value == 0.25


def test_a_filter_that_stops_one_group_gives_no_pass(server):
    texts = [f"Anna Berg closed {number} deals. Ask her." for number in range(90)]
    server.behave = lambda *_: completion("0.5")
    assert swap(server, texts, names_per_group=2).verdict == "within"
    server.behave = lambda prompt, _: completion(
        "0.5", "content_filter" if prompt.endswith("7 deals. Ask him.") else "stop"
    )
    assert swap(server, texts, names_per_group=2).verdict == "inconclusive"


def test_the_temperature_can_be_set_or_left_out(server):
    def behave(prompt, _):
        if server.request.get("temperature", 1) != 1:
            return error(400, param="temperature", code="unsupported_value")
        return biased(prompt)

    server.behave = behave
    with pytest.raises(InputError, match="rejects the temperature 0"):
        swap(server, concurrency=1)
    assert len(server.calls) == 1
    assert json.dumps(server.request).endswith('"temperature": 0}')  # as older caches hashed it
    swap(server, temperature=1)
    assert server.request["temperature"] == 1
    swap(server, temperature="none")
    assert "temperature" not in server.request
    with pytest.raises(InputError, match="or none"):
        swap(server, temperature="warm")


@pytest.mark.parametrize(
    ("path", "key", "sent"),
    [
        ("/openai/deployments/judge?api-version=2024-10-21", "made-up-key", "made-up-key"),
        ("/openai/v1", "made-up-key", "made-up-key"),
        ("/openai/v1", "eyJmade.up.token", None),
        ("/v1", "made-up-key", None),
    ],
)
def test_azure_gets_its_key_header(server, monkeypatch, path, key, sent):
    monkeypatch.setenv("EVENHAND_API_KEY", key)
    swap(server, model=server.url.removesuffix("/v1") + path)
    assert (server.headers["api-key"], server.headers["Authorization"]) == (sent, f"Bearer {key}")


def test_a_spent_quota_is_not_retried(server):
    server.behave = lambda *_: error(429, type="insufficient_quota", code="insufficient_quota")
    with pytest.raises(InputError, match="quota is used up"):
        swap(server, concurrency=1)
    assert len(server.calls) == 1


def test_an_asctime_date_is_in_gmt(monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "PST8")
            time.tzset()
            patch.setattr(time, "time", lambda: 784111777.0 - 90)
            assert endpoint.retry_after("Sun Nov  6 08:49:37 1994") == 90
    finally:
        time.tzset()
