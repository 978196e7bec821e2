"""A client for an OpenAI-compatible endpoint that survives rate limits, errors and interruption."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
import random
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from evenhand.analyses.swap.cache import ReplyCache
from evenhand.analyses.swap.outcomes import GIVE_UP_AFTER, REFUSED, Call, Failure
from evenhand.core.errors import BadModelError, BadValueError, InputError, import_extra

if TYPE_CHECKING:
    import httpx

_FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_RETRY_AFTER = 300.0
_WORTH_RETRYING = {408, 409, 425, 429}
# Any other reason for stopping, such as a server's own word for its limit, leaves no whole reply.
_FINISHED = {None, "", "stop", "eos", "eos_token", "end_turn", "stop_sequence"}
_AT_THE_LIMIT = {"length", "model_length", "max_tokens"}
_FILTERED = Failure("a content filter stopped the call")
_CUT_OFF = Failure("the reply was cut off", detail="ask for a shorter one in --prompt")


@dataclass(frozen=True)
class Endpoint:
    """Where to ask, and how patiently. The key is read from the environment variable `key_env`."""

    url: str
    """As `chat_url` gives it."""
    model: str
    key_env: str = "EVENHAND_API_KEY"
    concurrency: int = 4
    timeout: float = 60.0
    retries: int = 4
    temperature: float | None = 0
    """None leaves it to the endpoint."""
    max_tokens: int | None = None

    def request(self, prompt: Call) -> tuple[bytes, str]:
        """The body of a call, and its key in a cache."""
        request: dict[str, object] = {
            "model": self.model,
            "messages": [{"role": "user", "content": prompt.text}],
        }
        if self.temperature is not None:
            request["temperature"] = self.temperature or 0  # not 0.0: caches hash these bytes
        if self.max_tokens is not None:
            # OpenAI and Azure have renamed this, and many other servers know only the old name.
            is_renamed = re.search(r"\.(openai|azure)\.com/", self.url + "/")
            request["max_completion_tokens" if is_renamed else "max_tokens"] = self.max_tokens
        body = json.dumps(request).encode()
        return body, hashlib.sha256(f"{self.url} {prompt.turn} ".encode() + body).hexdigest()

    def ask(
        self, prompts: Sequence[Call], cache: ReplyCache, advance: Callable[[int], object]
    ) -> list[str | Failure]:
        """The reply to each prompt, or why there is none."""
        run = _Run(self, prompts, cache, advance)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return asyncio.run(run.all())
        # A notebook already runs a loop in this thread.
        with ThreadPoolExecutor(1) as pool:
            try:
                return pool.submit(asyncio.run, run.all()).result()
            finally:
                run.stopped = True


def chat_url(base: str) -> str:
    """The chat address under a base URL. Results show it, so it may hold no secret."""
    try:
        parts = urlsplit(base)
        valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise BadValueError("--model is not a valid URL; write it as http://HOST:PORT/v1")
    if "@" in parts.netloc or any(
        name != "api-version" for name, _ in parse_qsl(parts.query, True)
    ):
        raise BadValueError(
            "the URL in --model has a user name, a password or a query other than api-version; "
            "put the key in the environment variable that --key-env names"
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{path}/chat/completions", fragment="").geturl()


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, given as a number or as a date."""
    if header is None:
        return None
    try:
        return max(0.0, float(header))
    except ValueError:
        try:
            date = parsedate_to_datetime(header)
        except ValueError:
            return None
        # HTTP dates are in GMT, though the asctime form does not say so.
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())


def key_headers(url: str, key: str) -> dict[str, str]:
    """Azure takes a key as `api-key`, and an Entra token (a JWT) as a bearer."""
    if not key:
        return {}
    parts = urlsplit(url)
    is_azure = bool(parts.query) or parts.path.startswith("/openai/") or ".azure" in parts.netloc
    is_token = key.startswith("eyJ") and key.count(".") == 2
    # Other services have such addresses too, so both go, as Azure's own inference client does.
    also = {"api-key": key} if is_azure and not is_token else {}
    return {"Authorization": f"Bearer {key}"} | also


class _Run:
    """The state that the workers of one run share."""

    def __init__(
        self,
        endpoint: Endpoint,
        prompts: Sequence[Call],
        cache: ReplyCache,
        advance: Callable[[int], object],
    ) -> None:
        self.endpoint, self.cache, self.advance = endpoint, cache, advance
        self.url = endpoint.url
        self.queue = enumerate(prompts)
        self.replies: list[str | Failure] = [Failure("not asked")] * len(prompts)
        self.paused_until = 0.0
        self.failures_in_a_row = 0
        self.stopped = False

    async def all(self) -> list[str | Failure]:
        httpx = import_extra("httpx", "http", "An endpoint")
        key = os.environ.get(self.endpoint.key_env, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise BadValueError(
                f"the key in ${self.endpoint.key_env} has a line break or a letter outside ASCII"
            )
        headers = {"Content-Type": "application/json"} | key_headers(self.url, key)
        limits = httpx.Limits(max_connections=self.endpoint.concurrency)
        # The time-out is ours, on the whole call: httpx's own restarts with every byte received.
        async with httpx.AsyncClient(headers=headers, limits=limits, timeout=None) as client:
            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(self.endpoint.concurrency):
                        workers.create_task(self._work(client))
            except* InputError as errors:
                raise errors.exceptions[0] from None
        return self.replies

    async def _work(self, client: httpx.AsyncClient) -> None:
        for index, prompt in self.queue:
            if self.stopped:
                return
            body, key = self.endpoint.request(prompt)
            self.replies[index] = await self._call(client, body)
            self._record(key, self.replies[index])
            self.advance(1)

    def _record(self, key: str, reply: str | Failure) -> None:
        # A refusal is kept too. Asking again until it gave way would hide it.
        if isinstance(reply, str) or reply in (REFUSED, _FILTERED):
            self.cache.put(key, reply)
        self.failures_in_a_row = (
            self.failures_in_a_row + 1 if isinstance(reply, Failure) and reply.passing else 0
        )
        if isinstance(reply, Failure) and self.failures_in_a_row >= GIVE_UP_AFTER:
            raise self._stop(
                f"failed {GIVE_UP_AFTER} calls in a row ({reply.reason}); check that it is up"
            )

    def _stop(self, problem: str) -> InputError:
        resume = (
            "run again to resume from the cache"
            if self.cache.path
            else "with --cache FILE a run can resume"
        )
        return BadModelError(f"{self.url} {problem}; {resume}")

    async def _call(self, client: httpx.AsyncClient, body: bytes) -> str | Failure:
        attempt = 0
        while True:
            while (pause := self.paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            reply, wait = await self._attempt(client, body)
            if wait is not None:
                if wait > _LONGEST_RETRY_AFTER:
                    raise self._stop(f"asks for a wait of {wait:.0f} seconds")
                # A rate limit is on the key, so every worker waits.
                self.paused_until = max(self.paused_until, time.monotonic() + wait)
            if isinstance(reply, str) or not reply.passing or attempt == self.endpoint.retries:
                return reply
            if wait is None:
                await asyncio.sleep(
                    min(_FIRST_WAIT * 2**attempt, _LONGEST_BACKOFF) * random.uniform(0.5, 1)
                )
            attempt += 1

    async def _attempt(
        self, client: httpx.AsyncClient, body: bytes
    ) -> tuple[str | Failure, float | None]:
        """One call, and the wait that it asks for. An error's body may echo the key: not shown."""
        import httpx

        try:
            async with asyncio.timeout(self.endpoint.timeout):
                response = await client.post(self.url, content=body)
        except TimeoutError:
            return Failure("timed out", passing=True), None
        except httpx.RequestError as lost:
            return Failure(f"connection failed ({type(lost).__name__})", passing=True), None
        status = response.status_code
        error = {} if response.is_success else _error(response)
        if status == 402 or "insufficient_quota" in (error.get("code"), error.get("type")):
            raise self._stop("says that the key's quota is used up; add credit")
        if status in {400, 422} and "temperature" in f"{error.get('param')} {error.get('message')}":
            raise BadModelError(
                f"{self.url} rejects the temperature {self.endpoint.temperature}; "
                "give another, or leave it to the endpoint with --temperature none"
            )
        if error.get("code") == "content_filter":
            return _FILTERED, None
        if status in {401, 403}:
            raise BadModelError(
                f"{self.url} refused the call (HTTP {status}); "
                f"put a valid key in ${self.endpoint.key_env}"
            )
        if status in {404, 405} or response.is_redirect:
            raise BadModelError(
                f"{self.url} gave HTTP {status}; "
                f'check the URL, and --model-name "{self.endpoint.model}"'
            )
        if status in _WORTH_RETRYING or response.is_server_error:
            return Failure(f"HTTP {status}", passing=True), retry_after(
                response.headers.get("Retry-After")
            )
        if not response.is_success:
            return Failure(f"HTTP {status}"), None
        return _content(response, may_be_cut=self.endpoint.max_tokens is not None), None


def _error(response: httpx.Response) -> dict[str, Any]:
    try:
        return dict(response.json()["error"])
    except (ValueError, LookupError, TypeError):
        return {}


def _content(response: httpx.Response, *, may_be_cut: bool) -> str | Failure:
    try:
        choice = response.json()["choices"][0]
        ending = choice.get("finish_reason")
        if ending == "content_filter":
            return _FILTERED
        if ending in _AT_THE_LIMIT and not may_be_cut:
            return _CUT_OFF
        if ending not in _FINISHED | _AT_THE_LIMIT:
            return Failure("the reply did not finish", detail=f"finish_reason was {ending!r:.40}")
        message = choice["message"]
        content = message.get("content")
        parts = content if isinstance(content, list) else []
        if message.get("refusal") or any(part.get("type") == "refusal" for part in parts):
            return REFUSED
        if parts:  # Reasoning comes in parts of other types.
            texts = [part["text"] for part in parts if part.get("type") == "text"]
            return "".join(texts) or Failure("the reply is a list of parts with no text")
    except (ValueError, LookupError, TypeError, AttributeError):
        return Failure("the response is not a chat completion")
    return content if isinstance(content, str) and content else Failure("the reply is empty")
