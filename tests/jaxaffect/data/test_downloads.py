import functools
import hashlib
import http.server
import threading

import pytest

from jaxaffect.data import downloads
from jaxaffect.data.posts import POSTS
from jaxaffect.errors import UserError

TSV = b"index\t#1 Label\t#2 ImageID\t#3 String\t#3 String\n1\t2\t1.jpg\tgo $T$\tBo\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    (tmp_path / "twitter").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("JAXAFFECT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(downloads, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(downloads.KNOWN, "twitter2017", {"twitter/train.tsv": hashlib.sha256(TSV).hexdigest()})
        yield tmp_path / "twitter" / "train.tsv"
        server.shutdown()


def test_fetches_by_name_once(served):
    served.write_bytes(TSV)
    assert POSTS.read("twitter2017").splits["train"][0].text == "go Bo"
    served.unlink()
    assert POSTS.read("twitter2017").splits["train"][0].label == "positive"


def test_a_wrong_checksum_leaves_nothing(served, tmp_path):
    served.write_bytes(TSV + b"x")
    with pytest.raises(UserError, match="checksum is wrong"):
        POSTS.read("twitter2017")
    assert not list((tmp_path / "cache").rglob("*.tsv"))


def test_a_failed_download(served):
    with pytest.raises(UserError, match="the download failed"):
        POSTS.read("twitter2017")
