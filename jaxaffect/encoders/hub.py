"""Finds an encoder's files, by its name on the Hugging Face Hub or in a folder."""

import shutil
from pathlib import Path

from jaxaffect.errors import UserError
from jaxaffect.messages import Bar
from jaxaffect.storage import atomic

# BERTweet's main branch has only pickled weights.
REVISIONS = {"vinai/bertweet-base": "c90e62314c9035a85cd450ebaa4c986172aa57f1"}
WEIGHTS = "model*.safetensors"
TEXT_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "bpe.codes",
)


class DownloadError(UserError):
    pass


def locate(name: str) -> Path:
    """The folder of an encoder, given as a folder, as OWNER/NAME or as OWNER/NAME@REVISION."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(name)
    if not (folder / "config.json").is_file():
        raise UserError(f"{name}: has no config.json. Give a model's name, or a folder that save_pretrained wrote.")
    if not any(folder.glob(WEIGHTS)):
        raise UserError(
            f"{name}: has no model.safetensors, and pickled weights are never read. "
            "Load it in transformers, call save_pretrained, and give that folder."
        )
    return folder


def absolute(name: str) -> str:
    """A name by which a trained model finds its encoder from any folder."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if (folder / "config.json").is_file() else name


def copy_image_encoder(folder: Path, destination: Path) -> None:
    with atomic(destination) as scratch:
        scratch.mkdir()
        for path in (folder / "config.json", folder / "preprocessor_config.json", *folder.glob(WEIGHTS)):
            shutil.copyfile(path, scratch / path.name)


def _download(name: str) -> Path:
    import huggingface_hub

    repository, _, revision = name.partition("@")
    files = [WEIGHTS, *TEXT_FILES, "preprocessor_config.json"]
    try:
        return Path(
            huggingface_hub.snapshot_download(
                repository, revision=revision or REVISIONS.get(repository), allow_patterns=files, tqdm_class=Bar
            )
        )
    except huggingface_hub.errors.HFValidationError as error:
        raise UserError(f"{name}: is neither a folder nor a model's name. Check the path.") from error
    except Exception as error:  # The hub passes on its HTTP library's own errors, which share no base with its own.
        raise DownloadError(
            f"{name}: is not a folder, and could not be fetched from the Hugging Face Hub ({type(error).__name__}). "
            "Check the name and the connection, or give a folder that holds the model."
        ) from error
