"""The Batch API. A batch is noted in the cache before it is created, so that a killed run finds it again."""

import functools
import json
import tempfile
import time
from collections.abc import Callable, Collection, Iterable
from typing import IO, Any

from augment.api.connection import Connection, RequestError
from augment.api.live import Keep, Request
from augment.api.replies import Reply
from augment.api.spending import Spending
from augment.cache import Cache
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.storage import fingerprint

MAX_REQUESTS, MAX_BYTES = 50_000, 190_000_000
FIRST_POLL, LONGEST_POLL = 0.5, 60.0  # Seconds.
_ENDED = {"completed", "failed", "expired", "cancelled"}
_ENDPOINT: Any = "/v1/chat/completions"


class BatchSender:
    def __init__(self, connection: Connection, spending: Spending, keep: Keep, cache: Cache) -> None:
        self._connection, self._client = connection, connection.client
        self._spending, self._keep, self._cache = spending, keep, cache

    def send(self, requests: Iterable[Request], done: Callable[[], object]) -> None:
        """Submits as many as the budget allows, and waits for them."""
        sent: set[str] = set()
        expected, affordable, requests = 0.0, True, iter(requests)
        request = next(requests, None)
        while request and affordable:
            with tempfile.TemporaryFile() as file:
                keys: list[str] = []
                while request and len(keys) < MAX_REQUESTS and file.tell() < MAX_BYTES:
                    key, body = request
                    expected += self._spending.expected(body)
                    if not (affordable := self._spending.allows(expected)):
                        break
                    line = {"custom_id": key, "method": "POST", "url": _ENDPOINT, "body": body}
                    file.write(json.dumps(line).encode() + b"\n")
                    keys.append(key)
                    request = next(requests, None)
                if keys:
                    self._submit(file, keys)
                    sent.update(keys)
        self.collect(sent, done)
        if not affordable:
            raise self._spending.exhausted()

    def collect(self, keys: Collection[str], done: Callable[[], object]) -> None:
        """Waits for every noted batch that holds one of these requests, whichever run submitted it."""
        for name in self._cache.keys("batches"):
            note = self._cache.get("batches", name)
            if note and any(key in keys for key in note["keys"]):
                batch = self._finished(note) if note["server"] == self._connection.server else None
                if batch:
                    self._read(batch, done)
                    self._cache.remove("batches", name)
                    self._report(batch)

    def _submit(self, file: IO[bytes], keys: list[str]) -> None:
        def upload() -> Any:
            file.seek(0)
            return self._client.files.create(file=("requests.jsonl", file), purpose="batch")

        note = {"server": self._connection.server, "file": self._call(upload).id, "time": time.time(), "keys": keys}
        self._cache.put("batches", fingerprint(note["file"]), note)
        say(f"Submitted {self._batch_of(note).id}, with {len(keys)} requests. It goes on if this run is stopped.")

    def _batch_of(self, note: dict[str, Any]) -> Any:
        """The batch of the noted file. The server is asked first, since it may have one that was never confirmed."""

        def find_or_create() -> Any:
            for batch in self._client.batches.list(limit=100):  # Newest first.
                if batch.input_file_id == note["file"]:
                    return batch
                if batch.created_at < note["time"] - 86_400:
                    break
            return self._client.batches.create(input_file_id=note["file"], endpoint=_ENDPOINT, completion_window="24h")

        return self._call(find_or_create)

    def _finished(self, note: dict[str, Any]) -> Any:
        batch, pause = self._batch_of(note), FIRST_POLL
        if batch.status not in _ENDED:
            say(f"Waiting for {batch.id}, which may take up to a day.")
        while batch.status not in _ENDED:
            time.sleep(pause)
            batch = self._call(functools.partial(self._client.batches.retrieve, batch.id))
            pause = min(1.5 * pause, LONGEST_POLL)
        return batch

    def _read(self, batch: Any, done: Callable[[], object]) -> None:
        """An expired or cancelled batch has results too, for the part that was done."""
        for result in self._lines(batch.output_file_id):
            if reply := Reply.read((result.get("response") or {}).get("body")):
                self._keep(result["custom_id"], reply)
                self._spending.add(reply)
                done()

    def _report(self, batch: Any) -> None:
        if batch.status == "failed":
            errors = [error.message or "" for error in (batch.errors and batch.errors.data) or []]
            cause = self._connection.redact(errors[0] if errors else "no reason was given")
            raise UserError(f"{batch.id}: the batch has failed ({cause}). Correct that, or run without --batch.")
        if failed := self._lines(batch.error_file_id):
            error = failed[0].get("error") or ((failed[0].get("response") or {}).get("body") or {}).get("error") or {}
            cause = self._connection.redact(str(error.get("message")))
            say(f"{batch.id}: {len(failed)} requests have failed ({cause}). The next run will send them again.")

    def _lines(self, file: str | None) -> list[dict[str, Any]]:
        content = self._call(lambda: self._client.files.content(file).read()) if file else b""
        return [json.loads(line) for line in content.splitlines() if line.strip()]

    def _call(self, request: Callable[[], Any]) -> Any:
        try:
            return self._connection.call(request)
        except RequestError as error:
            raise UserError(
                f"{self._connection.server}: the Batch API does not answer ({error}). Run the same command to go on. "
                "Most servers other than OpenAI's lack that API, and need a run without --batch."
            ) from None
