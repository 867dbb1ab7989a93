"""A chat completion, reduced to what is kept of it."""

from typing import Any, NamedTuple, Self

REFUSED, CUT_OFF, MALFORMED, NO_REPLY = "refused", "cut_off", "malformed", "no_reply"


class Reply(NamedTuple):
    text: str = ""
    problem: str = ""
    input_tokens: int = 0
    output_tokens: int = 0

    @classmethod
    def read(cls, completion: Any) -> Self | None:
        """None if it is no completion at all, such as a proxy's error page."""
        try:
            choice, usage = completion["choices"][0], completion.get("usage") or {}
            text, finish = choice["message"].get("content"), choice.get("finish_reason")
            refused = choice["message"].get("refusal") or finish == "content_filter"
            tokens = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
        except (LookupError, TypeError, AttributeError, ValueError):
            return None
        text = text.encode("utf-8", "replace").decode().strip() if isinstance(text, str) else ""
        problem = REFUSED if refused else CUT_OFF if finish == "length" else "" if text else MALFORMED
        return cls(text, problem, *tokens)
