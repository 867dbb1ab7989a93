"""augment's offline run on a data set and on ten times as much, and its request rate against a slow local server."""

import argparse
import csv
import tempfile
import time
from pathlib import Path

from benchmarks.harness import run_python
from jaxaffect.data.posts import POSTS
from tests.augment.server import Server, good_answer

LATENCY = 0.2


def offline(data: Path, folder: Path, copies: int) -> None:
    """Each copy of a post ends in its own number, so that none is a duplicate."""
    examples = POSTS.read(data).splits["train"]
    rows = [(f"{e.text} {copy}", e.target, e.label) for copy in range(copies) for e in examples]
    with (path := folder / f"{copies}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "target", "label"), *rows])
    start = time.perf_counter()
    result = run_python(["-m", "augment", path, "--out", folder / f"{copies}x", "--synonyms=none", "--json"])
    print(f"{len(rows)} examples by rules: {time.perf_counter() - start:.0f} s, {result['host_bytes'] / 1e6:.0f} MB")


def request_rate(data: Path, folder: Path, concurrency: int) -> float:
    """From the first request's arrival to the last one's answer, over forty turns."""
    server, arrivals = Server(), []

    def answer(body: dict) -> tuple:
        arrivals.append(time.perf_counter())
        time.sleep(LATENCY)
        return good_answer(body)

    server.answer, own = answer, folder / f"{concurrency} at a time"
    flags = ["--rewriter=openai", "--base-url", server.url, "--concurrency", concurrency, "--limit", 20 * concurrency]
    run_python(["-m", "augment", data, "--out", own / "records", "--cache", own, "--variants=0", "--json", *flags])
    return len(arrivals) / (max(arrivals) + LATENCY - min(arrivals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a data set of posts")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (1, 10):
            offline(data, Path(scratch), copies)
        serial, concurrent = (request_rate(data, Path(scratch), concurrency) for concurrency in (1, 32))
    print(f"Requests a second: {serial:.1f} alone, {concurrent:.1f} at 32 at a time ({concurrent / serial:.1f}x)")


if __name__ == "__main__":
    main()
