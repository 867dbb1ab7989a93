"""gs:// paths, with fsspec's in-memory file system in the place of Cloud Storage."""

import dataclasses
import signal

import pytest
from etils.epath import backend
from fsspec.implementations.memory import MemoryFileSystem

from jaxaffect import buckets
from jaxaffect.data.posts import POSTS
from jaxaffect.errors import UserError
from jaxaffect.training import locks
from tests.line import SCALARS, TASK, logged, run


class Bucket(MemoryFileSystem):
    cachable = False

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(str(path).removeprefix("gs://"))

    def info(self, path, **options):
        info = super().info(path, **options)
        return info | {"mtime": info.get("created", 0)}


@pytest.fixture(autouse=True)
def bucket(monkeypatch):
    bucket = Bucket()
    bucket.store, bucket.pseudo_dirs = {}, [""]
    monkeypatch.setattr(backend._FileSystemSpecBackend, "_get_filesystem", lambda self, name: bucket)
    monkeypatch.setattr(locks, "HEARTBEAT", 0.2)
    return bucket


def test_a_run_in_a_bucket_resumes_from_its_last_complete_upload(bucket, tmp_path):
    def scalars(step):
        if step == 6:
            signal.raise_signal(signal.SIGTERM)
        return SCALARS

    with pytest.raises(SystemExit):
        run("gs://bucket/run", dataclasses.replace(TASK, scalars=scalars))
    bucket.pipe("/bucket/run/checkpoints/latest/8/_CHECKPOINT_METADATA", b"An upload that was cut sh")
    bucket.pipe("/bucket/run/.lock", b"A dead run's")
    assert run("gs://bucket/run")["resumed_from"] == 7
    run(tmp_path)
    assert logged(buckets.local("gs://bucket/run"), "train") == logged(tmp_path, "train")
    assert not bucket.glob("/bucket/run/checkpoints/latest/7/**")


def test_two_runs_cannot_share_a_bucket_folder():
    with locks.lock_bucket("gs://bucket/run"), pytest.raises(UserError, match="another run"):
        run("gs://bucket/run")


def test_data_and_records_in_a_bucket(bucket):
    bucket.pipe("/bucket/posts/train.csv", b"text,label\nLovely,positive\n")
    POSTS.prepare("gs://bucket/posts", "gs://bucket/records")
    assert POSTS.open("gs://bucket/records").splits["train"][0].text == "Lovely"
    bucket.pipe("/bucket/posts/train.csv", b"text,label\nVery lovely,positive\n")
    assert POSTS.open("gs://bucket/posts/train.csv").splits["train"][0].text == "Very lovely"
    with pytest.raises(UserError, match="already holds"):
        POSTS.prepare("gs://bucket/posts", "gs://bucket/records")
    with pytest.raises(UserError, match="no such file"):
        POSTS.open("gs://bucket/nothing")
