import pytest

from jaxaffect.encoders.untrained import write_tiny_bert, write_tiny_vit
from jaxced.sample import write_sample


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The demo's sample, with tiny encoders in its folders bert/ and vit/."""
    folder = tmp_path_factory.mktemp("sample")
    write_tiny_bert(folder / "bert", write_sample(folder))
    write_tiny_vit(folder / "vit")
    return folder
