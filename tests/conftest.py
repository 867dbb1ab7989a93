"""Tests run on four CPU devices, with a cache of their own."""

import csv
import os
import shutil
import tempfile

import pytest
from hypothesis import settings

_CACHE = tempfile.mkdtemp(prefix="jaxaffect-tests-")
os.environ.update(JAXAFFECT_CACHE=_CACHE, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="4")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"  # Many tests compile the same small programs.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    shutil.rmtree(_CACHE, ignore_errors=True)


@pytest.fixture
def write_csv(tmp_path):
    def write(name, *rows, header=("text", "target", "label"), **dialect):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, **dialect).writerows([header, *rows])
        return path

    return write


@pytest.fixture(scope="session")
def download():
    """An encoder's folder from the hub. Tests of real weights are skipped where there is no hub."""
    from jaxaffect.encoders import hub

    def locate(name):
        try:
            return hub.locate(name)
        except hub.DownloadError as error:
            pytest.skip(str(error))

    return locate
