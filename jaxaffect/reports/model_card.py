"""An export's README, in the form that the Hugging Face Hub shows."""

import json
from collections.abc import Mapping
from typing import Any

from jaxaffect.reports.scores import SCORES


def model_card(description: Mapping[str, Any], summary: str) -> str:
    method = description["method"]
    rows = "\n".join(
        f"| {split} | {' | '.join(f'{scores[name]:.4f}' for name in SCORES)} |"
        for split, scores in description["scores"].items()
    )
    # JSON keeps each name on its line, and the indent keeps it text.
    facts = {"classes": description["classes"], **description["settings"]}
    settings = "\n".join(f"    {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in facts.items())
    return f"""---
library_name: jaxaffect
---

# A {method} model

{summary}

```python
import {method}

model = {method}.load("path/to/this/folder")
```

## Scores

| Split | Accuracy | Balanced accuracy | Macro-F1 |
| --- | --- | --- | --- |
{rows}

This checkpoint was chosen by its validation score, which therefore flatters it. The model has learned the labels of its
training data, with their biases, and may do worse on other data. The pretrained encoders' licences apply to it.

## Classes and settings

{settings}
"""
