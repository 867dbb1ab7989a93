"""How Hugging Face describes and names the Transformer encoders, and loading them by it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike

from jaxaffect.encoders.bert import Bert, BertShape
from jaxaffect.encoders.siglip import Siglip, SiglipShape
from jaxaffect.encoders.vit import PatchTransformer, Vit, VitShape
from jaxaffect.encoders.weights import Names, load_weights
from jaxaffect.errors import UserError
from jaxaffect.storage import read_json


def _in_layers(table: dict[str, str], name: str = "layer") -> dict[str, str]:
    return {"layers.{}." + ours: f"encoder.{name}.{{}}.{theirs}" for ours, theirs in table.items()}


_BERT = {
    "words": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "token_types": "embeddings.token_type_embeddings",
    "norm": "embeddings.LayerNorm",
} | _in_layers(
    {
        "attention.query": "attention.self.query",
        "attention.key": "attention.self.key",
        "attention.value": "attention.self.value",
        "attention.output": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "feed_forward.up": "intermediate.dense",
        "feed_forward.down": "output.dense",
        "feed_forward_norm": "output.LayerNorm",
    }
)
_VIT = {
    "patches": "embeddings.patch_embeddings.projection",
    "class_token": "embeddings.cls_token",
    "positions": "embeddings.position_embeddings",
    "norm": "layernorm",
} | _in_layers(
    {
        "attention_norm": "layernorm_before",
        "attention.query": "attention.attention.query",
        "attention.key": "attention.attention.key",
        "attention.value": "attention.attention.value",
        "attention.output": "attention.output.dense",
        "feed_forward_norm": "layernorm_after",
        "feed_forward.up": "intermediate.dense",
        "feed_forward.down": "output.dense",
    }
)
_DINOV2 = _VIT | _in_layers(
    {
        "attention_norm": "norm1",
        "attention_scale": "layer_scale1.lambda1",
        "feed_forward_norm": "norm2",
        "feed_forward.up": "mlp.fc1",
        "feed_forward.down": "mlp.fc2",
        "feed_forward_scale": "layer_scale2.lambda1",
    }
)
_SIGLIP = {
    "patches": "embeddings.patch_embedding",
    "positions": "embeddings.position_embedding.weight",
    "norm": "post_layernorm",
    "summary.probe": "head.probe",
    "summary.projections": "head.attention.in_proj_weight",
    "summary.offsets": "head.attention.in_proj_bias",
    "summary.output": "head.attention.out_proj",
    "summary.norm": "head.layernorm",
    "summary.feed_forward.up": "head.mlp.fc1",
    "summary.feed_forward.down": "head.mlp.fc2",
} | _in_layers(
    {
        "attention_norm": "layer_norm1",
        "attention.query": "self_attn.q_proj",
        "attention.key": "self_attn.k_proj",
        "attention.value": "self_attn.v_proj",
        "attention.output": "self_attn.out_proj",
        "feed_forward_norm": "layer_norm2",
        "feed_forward.up": "mlp.fc1",
        "feed_forward.down": "mlp.fc2",
    },
    "layers",
)
_UNUSED = r"(pooler|cls|lm_head|classifier|qa_outputs)\.|embeddings\.(position_ids|token_type_ids|mask_token)$"
TEXT_NAMES = {"bert": Names(_BERT, "bert.", _UNUSED), "roberta": Names(_BERT, "roberta.", _UNUSED)}
IMAGE_NAMES = {"vit": Names(_VIT, "vit.", _UNUSED), "dinov2": Names(_DINOV2, "dinov2.", _UNUSED)}
IMAGE_NAMES |= dict.fromkeys(("siglip", "siglip_vision_model"), Names(_SIGLIP, "vision_model.", r"text_model\.|logit_"))

# Other values of these would load without complaint and compute something else.
_ASSUMED = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
# What SigLIP's configs mean where they are silent.
_SIGLIP_BASE = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12}
_SIGLIP_BASE |= {"image_size": 224, "patch_size": 16}


def load_bert(folder: Path, dtype: DTypeLike = jnp.float32) -> Bert:
    shape = bert_shape(folder)
    return load_weights(lambda: Bert(shape, dtype, nnx.Rngs(0)), folder, bert_names(folder))


def bert_names(folder: Path) -> Names:
    return TEXT_NAMES[_read_config(folder, TEXT_NAMES)["model_type"]]


def load_vit(folder: Path, dtype: DTypeLike = jnp.float32) -> PatchTransformer:
    shape = vit_shape(folder)
    return load_weights(lambda: build_vit(shape, dtype, nnx.Rngs(0)), folder, vit_names(shape))


def build_vit(shape: VitShape, dtype: DTypeLike, rngs: nnx.Rngs) -> PatchTransformer:
    return (Siglip if isinstance(shape, SiglipShape) else Vit)(shape, dtype, rngs)


def vit_names(shape: VitShape) -> Names:
    return IMAGE_NAMES[vit_config(shape)["model_type"]]


def bert_shape(folder: Path) -> BertShape:
    config = _read_config(folder, TEXT_NAMES)
    return BertShape(
        vocabulary=config["vocab_size"],
        width=config["hidden_size"],
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        hidden=config["intermediate_size"],
        positions=config["max_position_embeddings"],
        token_types=config.get("type_vocab_size", 2),
        epsilon=config.get("layer_norm_eps", 1e-12),
        first_position=config.get("pad_token_id", 1) + 1 if config["model_type"] == "roberta" else 0,
    )


def vit_shape(folder: Path) -> VitShape:
    config = _read_config(folder, IMAGE_NAMES)
    dino = config["model_type"] == "dinov2"
    return (SiglipShape if config["model_type"].startswith("siglip") else VitShape)(
        width=config["hidden_size"],
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        hidden=int(config["hidden_size"] * config["mlp_ratio"]) if dino else config["intermediate_size"],
        patch=config["patch_size"],
        grid=config["image_size"] // config["patch_size"],
        epsilon=config.get("layer_norm_eps", 1e-6 if dino else 1e-12),
        layer_scale=dino,
    )


def vit_config(shape: VitShape) -> dict[str, Any]:
    """The config.json that `vit_shape` reads as this shape."""
    dino = {"model_type": "dinov2", "mlp_ratio": shape.hidden // shape.width, "use_mask_token": False}
    kind = "siglip_vision_model" if isinstance(shape, SiglipShape) else "vit"
    return (dino if shape.layer_scale else {"model_type": kind, "intermediate_size": shape.hidden}) | {
        "hidden_size": shape.width,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": shape.heads,
        "patch_size": shape.patch,
        "image_size": shape.grid * shape.patch,
        "layer_norm_eps": shape.epsilon,
    }


def _read_config(folder: Path, supported: Mapping[str, Names]) -> dict[str, Any]:
    path = folder / "config.json"
    config = read_json(path)
    if config.get("model_type") not in supported:
        raise UserError(
            f'{path}: the model type is "{config.get("model_type")}". Use a {" or ".join(supported)} model.'
        )
    assumed = _ASSUMED
    if config["model_type"].startswith("siglip"):
        config = {**_SIGLIP_BASE, "layer_norm_eps": 1e-6} | config | config.get("vision_config", {})
        assumed = _ASSUMED | {"hidden_act": "gelu_pytorch_tanh"}
    for key, value in assumed.items():
        if config.get(key, value) != value:
            raise UserError(f"{path}: {key} is {config[key]!r}, and only {value!r} is supported. Use another encoder.")
    return config
