"""Everything that a run can be told. Each field is also the command's flag of that name."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jaxaffect.cli import COLUMNS_HELP, column_names
from jaxaffect.errors import UserError, suggest

API = "api"
DEFAULT_MODEL = "gpt-5.4-mini"


def _option(
    default: Any, text: str, kind: Callable[[str], Any] = str, metavar: str | None = None, **limits: Any
) -> Any:
    """`limits` may hold `choices`, the `least` value, and `shapes=False` where the records do not depend on it."""
    return dataclasses.field(default=default, metadata={"help": text, "type": kind, "metavar": metavar, **limits})


def _names(text: str) -> list[str]:
    return text.split(",")


@dataclasses.dataclass(frozen=True)
class Options:
    images: Any = _option(None, "where the images are, if not beside the data", metavar="DIR", shapes=False)
    classes: Sequence[str] | None = _option(None, "the classes that 0, 1, ... mean", _names, "NAMES", shapes=False)
    columns: Mapping[str, str] | None = _option(None, COLUMNS_HELP, column_names, "ROLE=NAME,...", shapes=False)
    seed: int = _option(0, "for the rules, the variants and the image edits", int, "N", least=0)
    limit: int | None = _option(None, "augment only this many examples, to try things out", int, "N", least=1)
    dry_run: bool = _option(False, "print the requests, tokens, cost and image edits; call nothing", shapes=False)
    drop: Any = _option(None, "ids to leave out: joined by commas, or in a file", metavar="IDS", shapes=False)
    shard: str | None = _option(None, "only fill the cache for this part of the data", metavar="I/N", shapes=False)
    cache: Any = _option(None, "where paid and slow results are kept", metavar="DIR", shapes=False)

    captioner: str | None = _option(None, f"describes images that lack a caption: a model, or {API}", metavar="NAME")
    rewriter: str = _option("rules", "rules works offline; openai sends posts to the API", choices=("rules", "openai"))
    rewrites: Any = _option(None, "take the rewrites from this file instead", metavar="FILE")
    max_edit: float = _option(0.5, "the share of its words that a rewrite may change", float, "SHARE", least=0)
    retries: int = _option(2, "further tries after a rejection", int, "N", least=0)
    judge: str | None = _option(None, "a text classifier that must agree with each new label", metavar="NAME")

    base_url: str | None = _option(None, "any OpenAI-compatible server", metavar="URL", shapes=False)
    model: str | None = _option(None, f"the API's model (default: {DEFAULT_MODEL})", metavar="NAME")
    temperature: float | None = _option(None, "sent only if given", float, "T", least=0)
    max_tokens: int | None = _option(None, "for each reply; sent only if given", int, "N", least=1)
    concurrency: int = _option(8, "requests at a time", int, "N", least=1, shapes=False)
    timeout: float = _option(120.0, "for each request", float, "SECONDS", least=0.01, shapes=False)
    batch: bool = _option(False, "use the Batch API: half the price, up to a day for each round", shapes=False)
    budget: float | None = _option(None, "stop before this run spends more", float, "DOLLARS", least=0, shapes=False)
    price: str | None = _option(None, "dollars for a million tokens in, and out", metavar="IN,OUT", shapes=False)

    pictures: str = _option("mask", "what a reversed example's picture is", choices=("edit", "keep", "mask"))
    editor: str = _option("timbrooks/instruct-pix2pix", "an InstructPix2Pix pipeline", metavar="NAME")
    edit_steps: int = _option(20, "denoising steps", int, "N", least=1)
    edit_size: int = _option(512, "an image is edited at the area of a square of this side", int, "PIXELS", least=16)
    edit_batch: int | None = _option(None, "default: 8 on a GPU, else 1", int, "N", least=1, shapes=False)

    variants: int = _option(1, "same-label variants of each example", int, "N", least=0)
    synonyms: str = _option("auto", "auto does without if WordNet is out of reach", choices=("auto", "wordnet", "none"))

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, limits = getattr(self, field.name), field.metadata
            if "choices" in limits and value not in limits["choices"]:
                raise UserError(f'{flag(field.name)} cannot be "{value}". {suggest(str(value), limits["choices"])}')
            if "least" in limits and value is not None and not limits["least"] <= value < math.inf:
                raise UserError(f"{flag(field.name)} cannot be {value}. Give {limits['least']} or more.")
        if self.rewrites and self.rewriter == "openai":
            raise UserError("--rewrites and --rewriter openai both supply the rewrites. Choose one.")
        for name in ("base_url", "model", "batch", "temperature", "max_tokens"):
            if getattr(self, name) and not self.uses_api:
                raise UserError(f"{flag(name)} is for the API, which nothing here uses. Add --rewriter openai.")
        if self.base_url and not re.match(r"https?://[^/]", self.base_url):
            raise UserError("--base-url is not an HTTP address. Write it as in http://localhost:8080/v1.")
        if self.shard and not (re.fullmatch(r"\d+/[1-9]\d*", self.shard) and self.part[0] <= self.part[1]):
            raise UserError(f'--shard cannot be "{self.shard}". Write it as in 3/8, counted from 0 or from 1.')
        if self.price and not re.fullmatch(r"\d*\.?\d+, ?\d*\.?\d+", self.price):
            raise UserError(f'--price cannot be "{self.price}". Give two numbers, as in 0.75,4.5.')

    @property
    def uses_api(self) -> bool:
        return self.rewriter == "openai" or self.captioner == API

    @property
    def part(self) -> tuple[int, int]:
        index, count = (self.shard or "0/1").split("/")
        return int(index), int(count)

    def shaping(self) -> dict[str, str]:
        """The options on which the records depend."""
        fields = dataclasses.fields(self)
        return {field.name: str(getattr(self, field.name)) for field in fields if field.metadata.get("shapes", True)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
