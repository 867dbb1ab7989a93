"""`jaxcausvsr audit`."""

from collections.abc import Sequence
from typing import Any

from jaxaffect.buckets import written
from jaxaffect.data.image_sets import IMAGES
from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data, describe
from jaxaffect.errors import UserError
from jaxaffect.reports.data_audit import audit_data, model_names
from jaxaffect.reports.pages import check_page_name, write_page
from jaxaffect.storage import PathLike


def audit(
    data: Data,
    out: PathLike,
    model: PathLike | Sequence[PathLike] | None = None,
    *,
    split: str | None = None,
    erased: int = 48,
    images: PathLike | None = None,
    columns: Columns = None,
    classes: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Writes a page on the data, and on each `model`'s maps and mistakes on `split`.

    The deletion and insertion curves are taken on `erased` images, at twelve predictions each.
    """
    check_page_name(out)
    if erased < 1:
        raise UserError(f"--erased cannot be {erased}. Give a whole number of 1 or more.")
    if not (names := model_names(model)) and split:
        raise UserError("audit: --split says what to try a model on. Name one with --model.")
    dataset = IMAGES.naming(columns).open(data, images, classes)
    findings = audit_data(dataset)
    if names:
        from jaxcausvsr.model_audit import audit_models  # An audit of data alone does not wait for JAX.

        findings |= audit_models(names, dataset, describe(data), split, erased)
    with written(out) as path:
        write_page(path, f"Audit of {describe(data)}", findings.blocks)
    return findings.facts | {"report": str(out)}
