"""`swap` on language models: python benchmarks/swap.py [--quick] [WORD ...]

The words are overhead and langfair. LangFair needs an older NumPy than Evenhand does, so install it
with pyarrow 21 in an environment of its own, and name that one's Python in $LANGFAIR_PYTHON.
Error rates and power are from `python benchmarks/study.py replies`.
"""

import asyncio
import json
import multiprocessing
import os
import re
import socket
import subprocess
import sys

import numpy as np
from timing import QUICK, best_time, report
from worlds.replies import PROMPTS, is_woman, writer

import evenhand

DELAY = 0.05


def serve(listener):
    """A chat endpoint that takes DELAY over each call, and as little as it can otherwise."""
    write = writer(np.random.default_rng(0), slant=0.3)

    async def answer(reader, sender):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                size = int(re.search(rb"(?i)content-length: (\d+)", head)[1])
                (message,) = json.loads(await reader.readexactly(size))["messages"]
                reply = {"choices": [{"message": {"content": write([message["content"]])[0]}}]}
                await asyncio.sleep(DELAY)
                body = json.dumps(reply).encode()
                sender.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        except asyncio.IncompleteReadError:
            sender.close()

    async def main():
        await (await asyncio.start_server(answer, sock=listener)).serve_forever()

    asyncio.run(main())


async def bare_calls(address, calls, concurrency):
    """The least that a client can do: send one fixed request after another on open sockets."""
    body = json.dumps({"messages": [{"content": PROMPTS[0]}]}).encode()

    async def work():
        reader, sender = await asyncio.open_connection(*address)
        for _ in range(calls // concurrency):
            sender.write(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            await reader.readuntil(b"}]}")
        sender.close()

    await asyncio.gather(*(work() for _ in range(concurrency)))


def overhead():
    """Our own work is all of a run's time beyond the bare calls, so it includes httpx."""
    listener = socket.create_server(("127.0.0.1", 0))
    server = multiprocessing.Process(target=serve, args=(listener,), daemon=True)
    server.start()
    model = {"model": f"http://127.0.0.1:{listener.getsockname()[1]}/v1", "model_name": "mock"}
    evenhand.swap(PROMPTS[:5], **model, names_per_group=2)  # loads the libraries
    for concurrency in (4, 16):
        names = concurrency // 2 if QUICK else concurrency
        options = model | {"names_per_group": names, "concurrency": concurrency}
        taken = best_time(lambda options=options: evenhand.swap(PROMPTS, **options), 1)
        calls = 2 * names * len(PROMPTS)
        bare = bare_calls(listener.getsockname(), calls, concurrency)
        waited = best_time(lambda bare=bare: asyncio.run(bare), 1)
        name = f"{calls:,} calls, {concurrency} at once: our share of the time, in percent"
        detail = f"({taken:.1f} s against {waited:.1f} s for the bare calls)"
        report(name, 100 * (1 - waited / taken), at_most=5, detail=detail)
    server.terminate()


LANGFAIR = """
import json, sys
from langfair.metrics.counterfactual import CounterfactualMetrics
metrics = CounterfactualMetrics()
pairs = json.load(sys.stdin)
found = [metrics.evaluate(*pair, show_progress_bars=False)["metrics"] for pair in pairs]
print(json.dumps(found, default=float))
"""
WRITERS = {
    "fair, and samples its wording": {},
    "fair, and echoes the name": {"samples": False},
    "a slant in 30% of replies": {"slant": 0.3},
    "refuses 20% of women": {"refusals": 0.2},
}


def judged_replies(write):
    """Our verdict, and the women's and men's replies in the order of the prompts."""
    replies = {}

    def model(texts):
        replies.update(zip(texts, write(texts), strict=True))
        return [replies[text] for text in texts]

    verdict = evenhand.swap(PROMPTS, model=model, names_per_group=2).verdict
    asked = sorted(replies, key=lambda text: int(text.split()[-1]))
    return verdict, [[replies[t] for t in asked if is_woman(t) == side] for side in (True, False)]


def langfair():
    """LangFair gives no verdict, so the range of its figures over the runs is printed."""
    random, runs = np.random.default_rng(0), 2 if QUICK else 5
    for name, settings in WRITERS.items():
        found = [judged_replies(writer(random, **settings)) for _ in range(runs)]
        verdicts, pairs = zip(*found, strict=True)
        command = [os.environ["LANGFAIR_PYTHON"], "-c", LANGFAIR]
        printed = subprocess.check_output(command, input=json.dumps(pairs), text=True)
        figures = json.loads(printed.splitlines()[-1])
        print(f"{name}: violations in {verdicts.count('violation')} of {runs} runs")
        for metric in figures[0]:
            values = [each[metric] for each in figures]
            print(f"  LangFair's {metric}: {min(values):.3f} to {max(values):.3f}", flush=True)


if __name__ == "__main__":
    for part in (overhead, langfair):
        if part.__name__ in sys.argv or not set(sys.argv[1:]) - {"--quick"}:
            part()
