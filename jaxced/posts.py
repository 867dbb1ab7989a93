"""Examples as tokens."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.encoders.bert import BertShape
from jaxaffect.encoders.tokenizer import Tokenizer, cut_around
from jaxaffect.errors import UserError
from jaxced.settings import Settings

Ids = tuple[int, ...]
OPEN, CLOSE = "[ ", " ]"


class Post(NamedTuple):
    """A tokenised example. Its query is the tokens `span` of `target_in`: the sentence, or the target on its own.

    In a pair, `sentence` holds both sentences, and the span is the second.
    """

    sentence: Ids = ()
    target_in: Ids = ()
    span: tuple[int, int] = (0, 1)
    image: Picture | None = None
    label: int = 0
    kind: int = 0
    origin: int = 0


def tokenise(examples: Sequence[Example], tokenizer: Tokenizer, shape: BertShape, settings: Settings) -> list[Post]:
    """Text that is too long is cut around its target. With no target, the query is the first token."""
    if settings.target == "marked":
        examples = [_marked(example) for example in examples]
    paired, apart = settings.target == "paired", settings.target == "apart"
    sentences = tokenizer.encode([e.text for e in examples], [e.span for e in examples])
    seconds = [f"{e.target * (paired or apart)} {e.caption * settings.captions}".strip() for e in examples]
    distinct = list(dict.fromkeys(seconds))
    encoded = dict(zip(distinct, tokenizer.encode(distinct, [None] * len(distinct)), strict=True))
    posts = []
    for example, (ids, span), second in zip(examples, sentences, seconds, strict=True):
        tail = _second_sentence(encoded[second][0], shape) if second and not apart else ()
        room = shape.max_tokens - len(tail)
        if span and not paired and span[1] - span[0] > room - 2:
            raise UserError(
                f'Example {example.id}: the target "{example.target[:40]}..." is longer than the '
                f"{room - 2} tokens that the encoder takes. Shorten it."
            )
        first, span = cut_around((ids, span), room)
        sentence = first + tail
        if span and apart:
            target, _ = cut_around(encoded[second], room)
            posts.append(Post(sentence, target, (0, len(target))))
        else:
            query = (len(first), len(sentence)) if paired and tail else span
            posts.append(Post(sentence, sentence, query or (0, 1)))
    return posts


def _marked(example: Example) -> Example:
    """The target in brackets, which become part of it."""
    if not example.span:
        return example
    (start, end), marked = example.span, OPEN + example.target + CLOSE
    text = example.text[:start] + marked + example.text[end:]
    return dataclasses.replace(example, text=text, span=(start, start + len(marked)))


def _second_sentence(ids: Ids, shape: BertShape) -> Ids:
    """It may take half of the tokens. RoBERTa and BERTweet part the two sentences with two separators."""
    (_, *words, end), _ = cut_around((ids, None), shape.max_tokens // 2)
    return (*[end] * bool(shape.first_position), *words, end)
