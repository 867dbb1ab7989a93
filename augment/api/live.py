"""Sends requests as they are needed, several at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from augment.api.connection import Connection, RequestError
from augment.api.replies import Reply
from augment.api.spending import Spending, estimate_tokens
from jaxaffect.errors import UserError
from jaxaffect.messages import say

Request = tuple[str, dict[str, Any]]  # Its key in the cache, and its body.
Keep = Callable[[str, Reply], None]
FAILURES_IN_A_ROW = 8  # After which the fault is taken to be the server's or the settings', and not a post's.


class LiveSender:
    def __init__(self, connection: Connection, spending: Spending, keep: Keep, concurrency: int) -> None:
        self._connection, self._spending, self._keep, self._concurrency = connection, spending, keep, concurrency
        self._flying: dict[Future[Reply], dict[str, Any]] = {}
        self._failures, self._causes = 0, set[str]()

    def send(self, requests: Iterable[Request], done: Callable[[], object]) -> None:
        """However this ends, short of a kill, the requests in flight finish first and are kept."""
        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                for key, body in requests:
                    while self._flying and not self._has_room(body):
                        self._land(done)
                    if not self._has_room(body):
                        raise self._spending.exhausted()
                    self._flying[pool.submit(self._ask, key, body)] = body
                while self._flying:
                    self._land(done)
            except BaseException:
                self._connection.stopping.set()
                raise

    def _has_room(self, body: dict[str, Any]) -> bool:
        if self._spending.budget is None:
            return len(self._flying) < self._concurrency
        # Under a budget the first request goes alone, to learn how long this model's replies are.
        slots = self._concurrency if self._spending.requests else 1
        expected = sum(map(self._spending.expected, [body, *self._flying.values()]))
        return len(self._flying) < slots and self._spending.allows(expected)

    def _ask(self, key: str, body: dict[str, Any]) -> Reply:
        def request() -> Reply:
            # The plain call skips the SDK's checks of each field, which would take longer than a fast server does.
            try:
                completion = self._connection.client.post("/chat/completions", body=body, cast_to=object)
            except ValueError:
                completion = None
            if reply := Reply.read(completion):
                return reply
            raise RequestError("the reply is not a chat completion")

        self._keep(key, reply := self._connection.call(request))
        return reply

    def _land(self, done: Callable[[], object]) -> None:
        for future in wait(self._flying, return_when=FIRST_COMPLETED).done:
            body = self._flying.pop(future)
            try:
                self._spending.add(future.result(), estimate_tokens(body))
                self._failures = 0
            except RequestError as error:
                self._note_failure(str(error))
            done()

    def _note_failure(self, cause: str) -> None:
        self._failures += 1
        if self._failures >= FAILURES_IN_A_ROW:
            raise UserError(
                f"{self._connection.server}: {self._failures} requests in a row have failed ({cause}). "
                "Check the server and the options; finished requests are kept."
            )
        if cause not in self._causes:
            self._causes.add(cause)
            say(f"A request has failed ({cause}). The next run will send it again.")
