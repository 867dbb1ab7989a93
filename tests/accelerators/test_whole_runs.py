"""Both methods' `train`, as commands: on any devices and processes, and through kills."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from orbax.checkpoint import v1 as ocp

import jaxcausvsr.sample
import jaxced.sample
from jaxaffect.encoders.untrained import write_tiny_bert, write_tiny_vit
from tests.commands import wait_for
from tests.line import logged

pytestmark = pytest.mark.slow
METHODS = ["jaxced", "jaxcausvsr"]


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    bert = write_tiny_bert(folder / "bert", jaxced.sample.write_sample(folder / "jaxced"))
    jaxcausvsr.sample.write_sample(folder / "jaxcausvsr")
    vit = write_tiny_vit(folder / "vit")
    usual = {
        "jaxced": {"text_encoder": bert, "image_encoder": vit, "kinds": "all", "learning_rate": 1e-3},
        "jaxcausvsr": {"backbone": "resnet18", "pretrained": False, "image_size": 64, "neck_width": 16},
    }

    def command(method, workdir, devices=1, processes=1, **settings):
        overrides = [f"--config.{key}={value}" for key, value in (usual[method] | {"steps": 20} | settings).items()]
        train = ["train", "--config=paper", f"--data={folder / method}", f"--workdir={workdir}", "--json", *overrides]
        if processes == 1:
            return ["env", f"JAX_NUM_CPU_DEVICES={devices}", sys.executable, "-m", method, *train]
        sizes = [f"--processes={processes}", f"--devices={devices}"]
        return [sys.executable, "-m", "jaxaffect.launch", "local", *sizes, "--", method, *train]

    return command


def finish(command):
    return json.loads(subprocess.check_output(command))


def lines(workdir):
    return (workdir / "metrics.jsonl").read_bytes().count(b"\n") if (workdir / "metrics.jsonl").exists() else 0


def checkpoints(workdir):
    newest = (max(workdir.glob(f"checkpoints/{n}/*[0-9]"), key=lambda p: int(p.name)) for n in ("latest", "best"))
    return [np.asarray(leaf).tobytes() for path in newest for leaf in jax.tree.leaves(ocp.load(path))]


@pytest.mark.parametrize("method", METHODS)
def test_any_devices_and_processes_give_the_same_run(command, method, tmp_path):
    layouts = {
        "1 device": {},
        "4 under jit": {"devices": 4},
        "4 under pmap, with remat": {"devices": 4, "parallel": "pmap", "remat": True},
        "2 processes": {"devices": 2, "processes": 2},
    }
    figures = []
    for name, layout in layouts.items():
        result = finish(command(method, tmp_path / name, dropout=0, **layout))
        figures.append([logged(tmp_path / name, "train")[0]["grad_norm"], result["loss"], result["accuracy"]])
        print(method, name, figures[-1])
    assert figures[1:] == [pytest.approx(figures[0], rel=1e-3)] * 3


@pytest.mark.parametrize("method", METHODS)
def test_a_checkpoint_from_four_devices_resumes_on_fewer(command, method, tmp_path):
    settings = {"dropout": 0, "checkpoint_every": 2}
    expected = finish(command(method, tmp_path / "unbroken", 4, **settings))
    process = subprocess.Popen(command(method, tmp_path / "1", 4, **settings))
    wait_for(lambda: lines(tmp_path / "1") >= 4, process)
    process.terminate()
    assert process.wait() == 143
    subprocess.check_call(["cp", "-r", tmp_path / "1", tmp_path / "2"])
    for devices in (1, 2):
        result = finish(command(method, tmp_path / str(devices), devices, **settings))
        assert (result["devices"], 4 <= result["resumed_from"] < 20) == (devices, True)
        assert result["loss"] == pytest.approx(expected["loss"], rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_a_killed_run_ends_bit_for_bit_where_an_unbroken_one_does(command, method, tmp_path):
    """Ten trials for each method: at a random moment, during a save, and by SIGTERM, in turn."""
    settings = {"steps": 24, "checkpoint_every": 2, "dropout": 0.1}
    finish(command(method, tmp_path / "unbroken", **settings))

    def trial(number):
        workdir, draw = tmp_path / str(number), random.Random(number)
        process, after = subprocess.Popen(command(method, workdir, **settings)), draw.randrange(4, 18)
        wait_for(lambda: lines(workdir) >= after, process)
        if number % 3 == 1:
            wait_for(lambda: any("tmp" in name for name in os.listdir(workdir / "checkpoints/latest")), process)  # noqa: PTH208
        else:
            time.sleep(draw.uniform(0, 0.1))
        process.send_signal(signal.SIGTERM if number % 3 == 2 else signal.SIGKILL)
        assert process.wait() in (143, -9)
        assert 0 < finish(command(method, workdir, **settings))["resumed_from"] < 24
        return workdir

    with ThreadPoolExecutor(2) as pool:
        for workdir in pool.map(trial, range(10)):
            assert checkpoints(workdir) == checkpoints(tmp_path / "unbroken")
            assert (workdir / "metrics.jsonl").read_text() == (tmp_path / "unbroken" / "metrics.jsonl").read_text()
