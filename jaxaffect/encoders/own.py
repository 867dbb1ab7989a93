"""Users' own Flax modules, which a config names as MODULE:CLASS."""

import pkgutil
import re
from typing import Any

from flax import nnx

from jaxaffect.errors import UserError


def names_class(name: str) -> bool:
    # Importing a package's __main__ would run its command, and a name may come from someone else's export.
    return bool(re.fullmatch(r"\w+(\.(?!__main__)\w+)*:\w+", name))


def find_class(key: str, name: str) -> Any:
    if not names_class(name):
        raise UserError(f'config: {key} cannot be "{name}". Write it as MODULE:CLASS, as in my_models:Tiny.')
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f'config: the {key} "{name}" cannot be imported ({error}). Install its module, or add that folder to '
            "PYTHONPATH."
        ) from error
    if not (isinstance(found, type) and issubclass(found, nnx.Module)):
        raise UserError(f'config: the {key} "{name}" is not a subclass of flax.nnx.Module. Name one.')
    return found
