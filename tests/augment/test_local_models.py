"""The real diffusers pipeline, captioner and classifier classes, on tiny random weights."""

import diffusers
import numpy as np
import pytest
import torch
import transformers
from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker

from jaxaffect.data.records import read_records
from jaxaffect.errors import UserError

TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = TINY | {"image_size": 16, "patch_size": 8}


def bert_tokenizer():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "cat", "lovely", "awful"]
    return transformers.BertTokenizer({word: n for n, word in enumerate(words)}, model_max_length=32)


def write_editor(folder, flags_everything=False, black=False):
    torch.manual_seed(0)
    blocks = {"block_out_channels": (8, 8), "norm_num_groups": 4, "layers_per_block": 1}
    unet = diffusers.UNet2DConditionModel(
        in_channels=8,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=16,
        attention_head_dim=2,
        sample_size=64,
        **blocks,
    )
    vae = diffusers.AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 2, up_block_types=("UpDecoderBlock2D",) * 2, **blocks
    )
    checker = StableDiffusionSafetyChecker(transformers.CLIPConfig(text_config=TINY, vision_config=VISION))
    checker.concept_embeds_weights.fill_(-2 if flags_everything else 2)
    vae.decoder.conv_out.bias.data -= 100 * black
    letters = [*"abcdefghijklmnopqrstuvwxyz"]
    vocabulary = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{letter}</w>" for letter in letters)]
    text = transformers.CLIPTextConfig(vocab_size=len(vocabulary), bos_token_id=0, eos_token_id=1, **TINY)
    diffusers.StableDiffusionInstructPix2PixPipeline(
        vae=vae,
        text_encoder=transformers.CLIPTextModel(text),
        tokenizer=transformers.CLIPTokenizer({token: n for n, token in enumerate(vocabulary)}, [], model_max_length=77),
        unet=unet,
        scheduler=diffusers.EulerAncestralDiscreteScheduler(steps_offset=1),
        safety_checker=checker,
        feature_extractor=transformers.CLIPImageProcessor(size=16, crop_size=16),
    ).save_pretrained(folder)
    return {"pictures": "edit", "editor": str(folder), "edit_steps": 2, "edit_size": 32}


def by_id(result):
    return {example.id: example for example in read_records(result["out"]).splits["train"]}


def test_edits_keep_their_aspect_and_do_not_depend_on_their_batch(ask, tmp_path, capsys, monkeypatch):
    options = write_editor(tmp_path / "editor")
    assert ask(dry_run=True, **options)["image_edits"] == 12
    result = ask(edit_batch=4, **options)
    assert result["reversed"]["how"] == {"edited": 8, "kept": 4}
    assert ("There is no GPU" in capsys.readouterr().err) != torch.accelerator.is_available()
    examples = by_id(result)
    assert examples["train-1-neutral"].image == examples["train-1"].image
    assert [examples[f"train-{n}-positive"].image.decode().size for n in (1, 2)] == [(32, 32), (45, 23)]
    assert examples["train-1-positive"].image != examples["train-4-positive"].image  # One picture, two seeds.

    alone = by_id(ask("alone", edit_batch=1, cache=tmp_path / "other", **options))
    for name, example in examples.items():
        one, other = (np.asarray(e.image.decode(), float) for e in (example, alone[name]))
        assert np.abs(one - other).mean() < 1

    monkeypatch.delattr(diffusers.StableDiffusionInstructPix2PixPipeline, "__call__")
    assert ask(dry_run=True, **options)["image_edits"] == 0
    assert by_id(ask("from the cache", **options)) == examples


@pytest.mark.parametrize("fault", ["flags_everything", "black"])
def test_a_flagged_or_black_result_is_never_used(ask, tmp_path, fault):
    result = ask(limit=1, **write_editor(tmp_path / "editor", **{fault: True}))
    flagged = result["reversed"]["how"]["flagged"]
    assert flagged == result["splits"]["train"]["without_image"] > 0
    assert "edited" not in result["reversed"]["how"]


def test_a_local_captioner_describes_each_image_once(run, posts, tmp_path):
    torch.manual_seed(0)
    tokenizer, folder = bert_tokenizer(), tmp_path / "blip"
    text = TINY | {"vocab_size": len(tokenizer), "bos_token_id": 2, "sep_token_id": 3, "encoder_hidden_size": 16}
    model = transformers.BlipForConditionalGeneration(transformers.BlipConfig(text_config=text, vision_config=VISION))
    model.text_decoder.cls.predictions.bias.data[6] = 100  # It always says "cat".
    model.save_pretrained(folder)
    transformers.BlipProcessor(transformers.BlipImageProcessor(size=16), tokenizer).save_pretrained(folder)
    result = run(posts, captioner=str(folder))
    assert by_id(result)["train-1"].caption.startswith("cat cat")
    assert len(list((tmp_path / "cache" / "captions").rglob("*.json"))) == 3
    with pytest.raises(UserError, match=r"--captioner .* cannot be loaded"):
        run(posts, "other", captioner=str(posts))


def test_a_judge_rejects_what_it_reads_otherwise(ask, tmp_path):
    tokenizer, folder = bert_tokenizer(), tmp_path / "judge"
    config = transformers.BertConfig(vocab_size=len(tokenizer), id2label={0: "NEGATIVE", 1: "POSITIVE"}, **TINY)
    model = transformers.BertForSequenceClassification(config)
    model.classifier.bias.data[1] = 100
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    result = ask(judge=str(folder), retries=1)
    assert result["reversed"]["rejections"] == {"judge_disagrees": 4 * 2}
    assert {e.label for e in by_id(result).values() if e.kind == "reversed"} == {"neutral", "positive"}
