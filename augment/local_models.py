"""What the stages that run a PyTorch model have in common."""

import contextlib
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from jaxaffect.errors import UserError
from jaxaffect.storage import fingerprint

T = TypeVar("T")


def model_key(name: str) -> str:
    """A folder is known by its files' content, and a model on the hub by its name."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return name
    digests = {}
    for path in folder.rglob("*"):
        if path.suffix in (".safetensors", ".json"):
            with path.open("rb") as file:
                digests[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return fingerprint(digests)


def device_and_dtype() -> tuple[str, Any]:
    """Half precision on a GPU."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    return device, torch.float32 if device == "cpu" else torch.float16


def load_transformer(kind: Any, name: str) -> Any:
    """On the device, and refused if any of its weights would be random."""
    device, dtype = device_and_dtype()
    model, found = kind.from_pretrained(name, dtype=dtype, use_safetensors=True, output_loading_info=True)
    if found["missing_keys"]:
        raise ValueError(f"it has no weights for {sorted(found['missing_keys'])[0]}")
    return model.to(device).eval().requires_grad_(False)


@contextlib.contextmanager
def loading(flag: str, name: str, kind: str) -> Iterator[str]:
    try:
        yield str(Path(name).expanduser())
    except Exception as error:  # The hub, its HTTP library and each model class have errors of their own.
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
        raise UserError(
            f"{flag} {name}: cannot be loaded ({cause}). Give the hub name or folder of {kind}, with safetensors."
        ) from error


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
