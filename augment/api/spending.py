"""What requests cost, beforehand and afterwards, and the budget."""

import json
import math
from typing import Any

from augment.api.replies import Reply
from augment.options import Options
from jaxaffect.errors import UserError

CHARACTERS_PER_TOKEN = 3.5  # Low for English prose, since posts are full of handles and links.
IMAGE_TOKENS, DESCRIPTION_TOKENS = 450, 80


class BudgetError(UserError):
    pass


def estimate_tokens(body: dict[str, Any]) -> tuple[int, int]:
    """In and out. A reasoning model's hidden tokens come on top."""
    content = body["messages"][-1]["content"]
    if not isinstance(content, str):
        return IMAGE_TOKENS, DESCRIPTION_TOKENS
    sent = sum(len(message["content"]) for message in body["messages"]) + len(json.dumps(body["response_format"]))
    return math.ceil(sent / CHARACTERS_PER_TOKEN), math.ceil(len(json.loads(content)["post"]) / 3) + 25


class Spending:
    """What this run has spent. Results from the cache are free."""

    def __init__(self, model: str, options: Options) -> None:
        self.budget, self.requests, self.input_tokens, self.output_tokens = options.budget, 0, 0, 0
        self._prices = tuple(map(float, options.price.split(","))) if options.price else _list_prices(model)
        self._share, self._longest_reply = 0.5 if options.batch else 1.0, 0
        if self.budget is not None and not self._prices:
            raise UserError(f"--budget: the price of {model} is not known. Give it with --price IN,OUT.")

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        """In dollars, and 0 where the price is not known."""
        price_in, price_out = self._prices or (0, 0)
        return self._share * (input_tokens * price_in + output_tokens * price_out) / 1e6

    def expected(self, body: dict[str, Any]) -> float:
        """Errs on the high side: the reply is taken to be as long as the longest so far."""
        input_tokens, output_tokens = estimate_tokens(body)
        return self.cost(input_tokens, max(output_tokens, self._longest_reply))

    def allows(self, dollars: float) -> bool:
        return self.budget is None or self.cost(self.input_tokens, self.output_tokens) + dollars <= self.budget

    def add(self, reply: Reply, estimate: tuple[int, int] = (0, 0)) -> None:
        """The estimate stands in where a server reports no usage."""
        self.requests += 1
        self.input_tokens += reply.input_tokens or estimate[0]
        self.output_tokens += reply.output_tokens or estimate[1]
        self._longest_reply = max(self._longest_reply, reply.output_tokens)

    def exhausted(self) -> BudgetError:
        return BudgetError(
            f"--budget: the next request would pass ${self.budget:g}, so the run has stopped after {self.requests}, "
            f"for ${self.cost(self.input_tokens, self.output_tokens):.4f}. Their results are kept. "
            "The same command goes on from here, with the whole budget again."
        )

    def summary(self) -> dict[str, Any]:
        cost = self.cost(self.input_tokens, self.output_tokens) if self._prices else None
        tokens = {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens}
        return {"requests": self.requests, **tokens, "cost": cost}


def _list_prices(model: str) -> tuple[float, ...] | None:
    """OpenAI's, from the table inside genai-prices. A thousand tokens stay below the tiers for long prompts."""
    from genai_prices import Usage, calc_price

    try:
        price = calc_price(Usage(input_tokens=1000, output_tokens=1000), model, provider_id="openai")
    except LookupError:
        return None
    return 1000 * float(price.input_price), 1000 * float(price.output_price)
