"""Writes encoders with random weights as Hugging Face folders, for trying things out where no hub is in reach."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import jax.numpy as jnp
from flax import nnx
from tokenizers import BertWordPieceTokenizer, normalizers, pre_tokenizers

from jaxaffect.encoders import hub
from jaxaffect.encoders.bert import Bert
from jaxaffect.encoders.pretrained import IMAGE_NAMES, TEXT_NAMES, bert_shape, vit_shape
from jaxaffect.encoders.vit import Vit
from jaxaffect.encoders.weights import save_weights
from jaxaffect.errors import UserError
from jaxaffect.storage import write_json

_TINY = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 96}


def require_hub(*names: str) -> None:
    """Fetches a demo's encoders, or says how to run it without them."""
    for name in names:
        try:
            hub.locate(name)
        except hub.DownloadError as error:
            raise UserError(
                f"{name}: the Hugging Face Hub is out of reach. To run the demo with tiny untrained encoders instead, "
                "add --tiny, or run `make demo DEMO_FLAGS=--tiny`."
            ) from error


def write_tiny_bert(folder: Path, texts: Iterable[str]) -> Path:
    """Its vocabulary is the words of `texts`."""
    normalise, split = normalizers.BertNormalizer().normalize_str, pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    words = Counter(word for text in texts for word, _ in split(normalise(text)))
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    config = {"model_type": "bert", "vocab_size": len(vocabulary), "max_position_embeddings": 128}
    write_json(folder / "config.json", config | _TINY)
    BertWordPieceTokenizer({word: index for index, word in enumerate(vocabulary)}).save(str(folder / "tokenizer.json"))
    save_weights(Bert(bert_shape(folder), jnp.float32, nnx.Rngs(0)), folder, TEXT_NAMES["bert"])
    return folder


def write_tiny_vit(folder: Path) -> Path:
    write_json(folder / "config.json", {"model_type": "vit", "image_size": 32, "patch_size": 8} | _TINY)
    write_json(folder / "preprocessor_config.json", {"image_processor_type": "ViTImageProcessor", "size": 32})
    save_weights(Vit(vit_shape(folder), jnp.float32, nnx.Rngs(0)), folder, IMAGE_NAMES["vit"])
    return folder
