"""Examples as tokens."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.encoders.bert import BertShape
from jaxaffect.encoders.tokenizer import Tokenizer, cut_around
from jaxaffect.errors import UserError

Ids = tuple[int, ...]


class Post(NamedTuple):
    """A tokenised example. Its query is the tokens `span` of `target_in`: the sentence, or the target on its own.

    In a pair, `sentence` holds both sentences, and the span is the second.
    """

    sentence: Ids = ()
    target_in: Ids = ()
    span: tuple[int, int] = (0, 1)
    image: Picture | None = None
    label: int = 0


def tokenise(examples: Sequence[Example], tokenizer: Tokenizer, max_tokens: int, in_place: bool) -> list[Post]:
    """Text longer than `max_tokens` is cut around its target. With no target, the query is the first token."""
    sentences = tokenizer.encode([e.text for e in examples], [e.span for e in examples])
    targets = [] if in_place else tokenizer.encode([e.target for e in examples], [None] * len(examples))
    posts = []
    for index, (example, (ids, span)) in enumerate(zip(examples, sentences, strict=True)):
        if span and span[1] - span[0] > max_tokens - 2:
            raise UserError(
                f'Example {example.id}: the target "{example.target[:40]}..." is longer than the '
                f"{max_tokens - 2} tokens that the encoder takes. Shorten it."
            )
        sentence, span = cut_around((ids, span), max_tokens)
        if span and not in_place:
            target, _ = cut_around(targets[index], max_tokens)
            posts.append(Post(sentence, target, (0, len(target))))
        else:
            posts.append(Post(sentence, sentence, span or (0, 1)))
    return posts


def tokenise_pairs(examples: Sequence[Example], tokenizer: Tokenizer, shape: BertShape, captions: bool) -> list[Post]:
    """The post, then the target and the caption as a second sentence, which may take half of the tokens."""
    seconds = [f"{e.target} {e.caption if captions else ''}".strip() for e in examples]
    firsts = tokenizer.encode([e.text for e in examples], [e.span for e in examples])
    posts = []
    for first, second, encoded in zip(firsts, seconds, tokenizer.encode(seconds, [None] * len(seconds)), strict=True):
        (_, *words, end), _ = cut_around(encoded, shape.max_tokens // 2)
        opening = [end] if shape.first_position else []  # RoBERTa and BERTweet part the two with two separators.
        tail = (*opening, *words, end) if second else ()
        ids = cut_around(first, shape.max_tokens - len(tail))[0] + tail
        posts.append(Post(ids, ids, (len(ids) - len(tail), len(ids)) if tail else (0, 1)))
    return posts
