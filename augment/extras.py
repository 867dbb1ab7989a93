"""The libraries that only some stages need."""

import importlib.util

from augment.options import API, Options
from jaxaffect.errors import UserError


def require_libraries(options: Options) -> None:
    """Refuses before any work, so that a later stage cannot fail after an earlier one was paid for."""
    needs = {
        "The API": options.uses_api and ("openai", "genai_prices"),
        "--captioner": options.captioner not in (None, API) and ("torch",),
        "--judge": options.judge and ("torch",),
        "--pictures edit": options.pictures == "edit" and ("torch", "diffusers"),
    }
    for stage, libraries in needs.items():
        if missing := [name for name in libraries or () if not importlib.util.find_spec(name)]:
            raise UserError(f"{stage} needs {missing[0]}. In jaxaffect's folder, run: pip install '.[augment]'")
