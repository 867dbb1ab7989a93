import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxaffect.encoders.tokenizer import cut_around, load_tokenizer

PIECES = ["@USER", "HTTPURL", ":red_heart:", "B@@", "o", "a", "!", "#@@", "Bo"]


def merges_for(word):
    letters = [*word[:-1], word[-1] + "</w>"]
    return [f"{''.join(letters[:n])} {letters[n]} 1\n" for n in range(1, len(letters))]


@pytest.fixture
def bertweet(tmp_path):
    """A tokenizer in BERTweet's files, which spells its results."""
    (tmp_path / "vocab.txt").write_text("".join(f"{piece} 1\n" for piece in PIECES))
    words = ("@USER", "HTTPURL", ":red_heart:", "Bo")
    (tmp_path / "bpe.codes").write_text("".join(line for word in words for line in merges_for(word)))
    tokenizer, names = load_tokenizer(tmp_path), ["<s>", "<pad>", "</s>", "<unk>", *PIECES]

    def encode(text, span):
        ((ids, tokens),) = tokenizer.encode([text], [span])
        return [names[index] for index in ids], tokens

    return encode


def test_bertweet_normalises_tweets(bertweet):
    tokens, span = bertweet("@someone Bo ❤ Bo! https://t.co/x", (14, 16))
    assert tokens == ["<s>", "@USER", "Bo", ":red_heart:", "Bo", "!", "HTTPURL", "</s>"]
    assert span == (4, 5)


def test_bertweet_finds_a_target_inside_a_handle_or_tag(bertweet):
    assert bertweet("a @Bo a", (3, 5)) == (["<s>", "a", "@USER", "a", "</s>"], (2, 3))
    assert bertweet("a #Bo", (3, 5)) == (["<s>", "a", "#@@", "Bo", "</s>"], (2, 4))


@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"])
def test_spans_and_special_tokens(download, name):
    import transformers

    folder, text = download(name), "😀 new york [SEP] </s> beat new york again"
    start = text.rindex("new york")
    ((ids, span),) = load_tokenizer(folder).encode([text], [(start, start + 8)])
    assert transformers.AutoTokenizer.from_pretrained(folder).decode(ids[slice(*span)]).strip() == "new york"
    assert span[1] == len(ids) - 2
    assert ids.count(ids[-1]) == 1


def test_a_folder_with_only_a_vocabulary(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngo\nbo\n")
    assert load_tokenizer(tmp_path).encode(["Go Bo"], [(3, 5)]) == [((2, 5, 6, 3), (2, 3))]


@given(st.integers(0, 60), st.integers(1, 14), st.integers(0, 60))
def test_long_text_is_cut_around_the_target(before, length, after):
    ids, span = tuple(range(before + length + after + 2)), (1 + before, 1 + before + length)
    cut, moved = cut_around((ids, span), 16)
    assert len(cut) == min(16, len(ids)) and (cut[0], cut[-1]) == (ids[0], ids[-1])
    assert cut[slice(*moved)] == ids[slice(*span)]
