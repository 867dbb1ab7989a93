"""Parts of speech, from the tagger that comes inside TextBlob and needs no download."""

from collections.abc import Sequence

from jaxaffect.language.words import Token


def parts_of_speech(split: Sequence[Token]) -> list[str]:
    """A Penn Treebank tag for each token, such as JJ for an adjective and NNP for a name."""
    from textblob.en import parser

    return [tag for _, tag in parser.find_tags([token.text for token in split])]
