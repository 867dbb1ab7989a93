"""The encoders against transformers: with random weights for every architecture, and real ones where they download."""

import json

import jax
import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers
from flax import nnx
from PIL import Image

from jaxaffect.data.packing import Grid, pack
from jaxaffect.data.pictures import Picture
from jaxaffect.encoders import hub
from jaxaffect.encoders.preprocessing import Preprocessing
from jaxaffect.encoders.pretrained import load_bert, load_vit
from jaxaffect.encoders.tokenizer import load_tokenizer
from jaxaffect.errors import UserError

SMALL = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 40}
TEXTS = ["RT @bo: Loved the café in Zürich 😀!", "no", "Lakers lose again, and nobody is surprised #nba"]
call = nnx.jit(lambda model, *inputs: model(*inputs))


def save_random(model, folder, dtype=torch.float32):
    torch.manual_seed(0)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.to(dtype).save_pretrained(folder)
    return folder


def assert_text_parity(folder, sequences):
    reference = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    packed, starts = pack(sequences, Grid(2, 40))
    hidden = np.asarray(call(load_bert(folder), *packed)).reshape(80, -1)
    for ids, start in zip(sequences, starts, strict=True):
        expected = reference(torch.tensor([ids])).last_hidden_state[0].detach()
        np.testing.assert_allclose(hidden[start : start + len(ids)], expected, atol=1e-4, rtol=0)


def assert_image_parity(folder, pixels, atol=1e-4):
    reference = transformers.AutoModel.from_pretrained(folder).eval()
    kind = reference.config.model_type
    options = {} if kind == "dinov2" else {"interpolate_pos_encoding": True}
    with torch.no_grad():
        outputs = (reference.vision_model if kind == "siglip" else reference)(
            torch.tensor(pixels).permute(0, 3, 1, 2), **options
        )
    expected = outputs.last_hidden_state
    if "siglip" in kind:
        length = expected.norm(dim=-1).mean(dim=1, keepdim=True)
        expected = torch.cat([(length * torch.nn.functional.normalize(outputs.pooler_output))[:, None], expected], 1)
    np.testing.assert_allclose(call(load_vit(folder), pixels), expected, atol=atol, rtol=0)


@pytest.mark.parametrize(
    ("model", "options", "dtype"),
    [
        ("BertForPreTraining", {}, torch.float32),
        ("BertModel", {}, torch.bfloat16),
        ("RobertaForMaskedLM", {"max_position_embeddings": 130, "type_vocab_size": 1}, torch.float32),  # As BERTweet.
    ],
)
def test_random_text_encoders(tmp_path, model, options, dtype):
    kind = getattr(transformers, model)
    folder = save_random(kind(kind.config_class(vocab_size=50, **SMALL, **options)), tmp_path, dtype)
    assert_text_parity(folder, [np.random.default_rng(n).integers(2, 50, n).tolist() for n in (30, 3, 17, 9)])


@pytest.mark.parametrize("size", [(32, 32), (24, 56)])
@pytest.mark.parametrize("model", ["ViTForImageClassification", "Dinov2Model", "SiglipVisionModel"])
def test_random_image_encoders(tmp_path, model, size):
    kind = getattr(transformers, model)
    folder = save_random(kind(kind.config_class(image_size=32, patch_size=8, **SMALL)), tmp_path)
    assert_image_parity(folder, np.random.default_rng(0).standard_normal((2, *size, 3), np.float32))


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "FacebookAI/roberta-base",
        pytest.param("google-bert/bert-base-uncased", marks=pytest.mark.slow),
    ],
)
def test_real_text_encoders(download, name):
    folder = download(name)
    sequences = [list(ids) for ids, _ in load_tokenizer(folder).encode(TEXTS, [None] * len(TEXTS))]
    assert sequences == transformers.AutoTokenizer.from_pretrained(folder)(TEXTS)["input_ids"]
    assert_text_parity(folder, sequences)


@pytest.mark.parametrize("name", ["facebook/dinov2-small", "google/vit-base-patch16-224-in21k"])
def test_real_image_encoders(download, name):
    folder = download(name)
    coarse = np.random.default_rng(0).integers(0, 256, (9, 13, 3), np.uint8)
    image, preprocessing = Image.fromarray(coarse).resize((415, 301)), Preprocessing.load(folder)
    pixels = np.asarray(preprocessing.colours.normalise(preprocessing.pixels(Picture.from_pil(image))))[None]
    processor = transformers.BitImageProcessorPil if "dino" in name else transformers.ViTImageProcessorPil
    expected = processor.from_pretrained(folder)(image, return_tensors="np")["pixel_values"].transpose(0, 2, 3, 1)
    np.testing.assert_allclose(pixels, expected, atol=0.02)  # One grey level.
    assert np.abs(pixels - expected).mean() < 1e-4
    assert_image_parity(folder, pixels)


@pytest.mark.slow
def test_the_real_siglip(download):
    """Some of its features reach 100, so they agree to fewer places after the point."""
    coarse = np.random.default_rng(0).integers(0, 256, (9, 13, 3), np.uint8)
    pixels = np.asarray(Image.fromarray(coarse).resize((224, 224)), np.float32)[None] / 127.5 - 1
    assert_image_parity(download("google/siglip-base-patch16-224"), pixels, atol=2e-3)


@pytest.mark.slow
def test_the_fine_tuned_vit_in_float64(download):
    """It amplifies rounding so much that in float32, PyTorch's own two attention kernels differ by 1e-3."""
    folder, pixels = download("google/vit-base-patch16-224"), np.random.default_rng(0).uniform(-1, 1, (1, 224, 224, 3))
    reference = transformers.AutoModel.from_pretrained(folder, dtype=torch.float64)
    expected = reference(torch.tensor(pixels).permute(0, 3, 1, 2)).last_hidden_state.detach()
    with jax.enable_x64():
        np.testing.assert_allclose(call(load_vit(folder, np.float64), pixels), expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize(
    ("weights", "config", "message"),
    [
        ({"adapter.weight": np.zeros(1)}, {}, r"1 \(adapter.weight\) unknown"),
        ({}, {"num_hidden_layers": 3}, r"16 \(encoder.layer.2.*\) missing"),
        ({}, {"num_hidden_layers": 1}, r"16 \(encoder.layer.1.*\) unknown"),
        ({}, {"vocab_size": 51}, "word_embeddings.weight has the shape"),
        ({}, {"hidden_act": "relu"}, "hidden_act is 'relu'"),
        ({}, {"model_type": "gpt2"}, "Use a bert or roberta model"),
    ],
)
def test_mismatches_are_errors(tmp_path, weights, config, message):
    transformers.BertModel(transformers.BertConfig(vocab_size=50, **SMALL)).save_pretrained(tmp_path)
    stored, described = tmp_path / "model.safetensors", tmp_path / "config.json"
    stored.write_bytes(safetensors.numpy.save(safetensors.numpy.load(stored.read_bytes()) | weights))
    described.write_text(json.dumps(json.loads(described.read_text()) | config))
    with pytest.raises(UserError, match=message):
        load_bert(tmp_path)


def test_pickled_weights_are_not_read(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(UserError, match="pickled weights are never read"):
        hub.locate(str(tmp_path))


def test_a_revision_follows_the_name(monkeypatch):
    asked = []

    def refuse(repository, revision, **options):
        asked.append((repository, revision))
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    for name in ("vinai/bertweet-base", "someone/model@v2"):
        with pytest.raises(hub.DownloadError):
            hub.locate(name)
    assert asked == [("vinai/bertweet-base", "c90e62314c9035a85cd450ebaa4c986172aa57f1"), ("someone/model", "v2")]
