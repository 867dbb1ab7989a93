"""The SDK's client, and which of its errors are worth another try."""

import contextlib
import os
import random
import threading
from collections.abc import Callable
from typing import TypeVar

import openai

from augment.options import Options
from jaxaffect.errors import UserError

T = TypeVar("T")
TRIES, FIRST_WAIT, LONGEST_WAIT = 7, 0.5, 60.0  # Seconds, doubling.
_NO_MONEY = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}


class RequestError(Exception):
    """One request has failed for now. Others may still succeed."""


class Connection:
    def __init__(self, options: Options) -> None:
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        # The SDK's own retries would wait on a spent quota, and could submit a batch twice.
        self.client = openai.OpenAI(
            api_key=self._key or "none", base_url=options.base_url, timeout=options.timeout, max_retries=0
        )
        url = self.client.base_url
        self.server = f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"  # Without any password or query.
        self.stopping = threading.Event()

    def require_key(self) -> None:
        if not self._key and self.client.base_url.host == "api.openai.com":
            raise UserError("OPENAI_API_KEY is not set. Set it, or name a server of your own with --base-url.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError("OPENAI_API_KEY holds a character that no key has. Copy it again.")

    def call(self, request: Callable[[], T]) -> T:
        """Waits out rate limits, time-outs and server faults. What no request could get past is a `UserError`."""
        for attempt in range(TRIES):
            wait = FIRST_WAIT * 2**attempt * random.uniform(0.75, 1.25)
            try:
                return request()
            except openai.APIStatusError as error:
                cause = self.redact(f"status {error.status_code}: {_message(error)}")
                self._stop_if_hopeless(error, cause)
                if error.status_code < 500 and error.status_code not in (408, 409, 429):
                    break
                with contextlib.suppress(KeyError, ValueError):
                    wait = max(wait, float(error.response.headers["retry-after"]))
            except (openai.APIConnectionError, RequestError) as error:
                cause = str(error).rstrip(".")
            if attempt == TRIES - 1 or self.stopping.wait(min(wait, LONGEST_WAIT)):
                break
        raise RequestError(cause)

    def redact(self, message: str) -> str:
        """A server may quote the key that it rejects."""
        return " ".join((message.replace(self._key, "[key]") if self._key else message).split())[:300].rstrip(".")

    def _stop_if_hopeless(self, error: openai.APIStatusError, cause: str) -> None:
        if _NO_MONEY & {str(error.type), str(error.code)} or error.status_code == 402:
            problem, way_out = f"the quota is spent ({cause})", "Add credit"
        elif error.status_code == 401:
            problem, way_out = "the API key was not accepted", "Check OPENAI_API_KEY"
        elif error.status_code in (403, 404):
            problem, way_out = cause, "Check --model, --base-url and what the key may use"
        else:
            return
        raise UserError(f"{self.server}: {problem}. {way_out}; finished requests are kept.") from None


def _message(error: openai.APIStatusError) -> str:
    return str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.message)
