"""Answers from the cache, and from the server for what the cache lacks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from augment.api.replies import NO_REPLY, Reply
from augment.api.spending import Spending, estimate_tokens
from augment.cache import Cache
from augment.options import DEFAULT_MODEL, Options
from jaxaffect.messages import progress
from jaxaffect.storage import fingerprint

Item = TypeVar("Item")
Prompt = Callable[[Item], dict[str, Any]]  # Called again when its request is sent, so that few are held at once.


class Service:
    def __init__(self, options: Options, cache: Cache) -> None:
        from augment.api.batches import BatchSender
        from augment.api.connection import Connection
        from augment.api.live import LiveSender

        model = options.model or DEFAULT_MODEL
        self._connection, self._cache, self.spending = Connection(options), cache, Spending(model, options)
        # OpenAI's newer models reject `max_tokens`, and most other servers know only that name.
        official = self._connection.client.base_url.host == "api.openai.com"
        settings = {"model": model, "temperature": options.temperature}
        settings["max_completion_tokens" if official else "max_tokens"] = options.max_tokens  # type: ignore[assignment]
        self._settings = {name: value for name, value in settings.items() if value is not None}
        parts = (self._connection, self.spending, self._keep)
        self._batches = BatchSender(*parts, cache)
        self._sender = self._batches if options.batch else LiveSender(*parts, options.concurrency)

    def ask(self, stage: str, items: Sequence[Item], prompt: Prompt[Item]) -> Iterator[Reply]:
        """A reply for each item. Items that make the same request share one."""
        keys = [self._key(prompt(item)) for item in items]
        if missing := self._missing(keys, items):
            self._connection.require_key()
            with progress(stage, len(missing), "request") as bar:
                self._batches.collect(missing, bar.update)
                unsent = self._missing(list(missing), list(missing.values()))
                self._sender.send(((key, self._settings | prompt(item)) for key, item in unsent.items()), bar.update)
        return (self._cached(key) or Reply(problem=NO_REPLY) for key in keys)

    def rehearse(self, items: Sequence[Item], prompt: Prompt[Item]) -> Iterator[Reply | None]:
        """The replies that the cache has. Each other request is added to `spending` by its estimate, and not sent."""
        counted = set()
        for body in map(prompt, items):
            reply = self._cached(key := self._key(body))
            if reply is None and key not in counted:
                counted.add(key)
                self.spending.add(Reply(), estimate_tokens(body))
            yield reply

    def _key(self, body: dict[str, Any]) -> str:
        return fingerprint([self._connection.server, self._settings | body])

    def _missing(self, keys: Sequence[str], items: Sequence[Item]) -> dict[str, Item]:
        return {key: item for key, item in zip(keys, items, strict=True) if self._cached(key) is None}

    def _cached(self, key: str) -> Reply | None:
        stored = self._cache.get("replies", key)
        return stored and Reply(**stored)

    def _keep(self, key: str, reply: Reply) -> None:
        self._cache.put("replies", key, reply._asdict())
