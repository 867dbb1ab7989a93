"""The launchers, and the trainer on two processes of two CPU devices."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest
from jaxaffect.launch import local
from jaxaffect.launch.cli import main

from tests.commands import wait_for
from tests.line import logged, run

AWKWARD = ["--data", "it's $HOME; `id` {x}", "--workdir", 'a "b"\nc']
ECHO = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *AWKWARD]
TWO = [sys.executable, "-m", "jaxaffect.launch", "local", "--processes=2", "--devices=2", "--"]


def line(workdir, steps, parallel="jit"):
    return [sys.executable, "-m", "tests.line", str(workdir), str(steps), parallel]


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


@pytest.fixture
def shell(tmp_path, capsys):
    """Runs what a launcher prints, with stand-ins that run the script or command that they are given."""
    program(tmp_path, "sbatch", 'for last; do :; done; SLURM_JOB_ID=7 exec sh -c "$last"')
    program(tmp_path, "srun", 'shift; exec "$@"')
    program(tmp_path, "scontrol", 'echo "$@"')
    program(tmp_path, "gcloud", 'for last; do :; done; exec sh -c "${last#--command=}"')

    def shell(*words):
        assert main([words[0], "--print", *words[1:]]) == 0
        options = {"env": os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, "capture_output": True}
        return subprocess.run(["sh", "-c", capsys.readouterr().out], text=True, **options).stdout

    return shell


@pytest.mark.parametrize("place", [["local", "--devices=2"], ["slurm", "--gpus=4"], ["tpu", "pod", "--zone=z"]])
def test_arguments_arrive_as_they_were_given(shell, place):
    assert json.loads(shell(*place, "--", *ECHO)) == AWKWARD


@pytest.mark.parametrize(("status", "expected"), [(143, "requeue 7\n"), (0, ""), (2, "")])
def test_slurm_requeues_only_a_run_that_was_stopped(shell, status, expected):
    assert shell("slurm", "--", "sh", "-c", f"exit {status}") == expected


def test_slurm_gets_one_task_for_each_gpu(capsys):
    main(["slurm", "--nodes=2", "--gpus=4", "--sbatch=--time=1:00:00", "--print", "--", "jaxced", "train"])
    words = set(shlex.split(capsys.readouterr().out))
    assert {"--nodes=2", "--ntasks-per-node=4", "--gres=gpu:4", "--requeue", "--time=1:00:00"} <= words


def test_a_sweep_fans_out(capsys, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    main(["local", "--processes=2", "--print", "--", "jaxced", "sweep"])
    second = shlex.split(capsys.readouterr().out.splitlines()[1])
    assert (second[1], second[-1]) == ("CUDA_VISIBLE_DEVICES=5", "--shard=1/2")
    main(["slurm", "--array=8", "--print", "--", "jaxced", "sweep"])
    *flags, script = shlex.split(capsys.readouterr().out)
    assert "--array=0-7" in flags and '--shard="$SLURM_ARRAY_TASK_ID/8"' in script and "DISTRIBUTED" not in script


def test_two_processes_stop_together_and_resume_as_one_would(tmp_path):
    workdir = tmp_path / "two"
    process = subprocess.Popen([*TWO, *line(workdir, 10**6)])
    wait_for(lambda: list(workdir.glob("checkpoints/latest/*[0-9]")), process)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    stopped = logged(workdir, "train")[-1]["step"]
    steps = max(stopped + 2, 14)
    result = json.loads(subprocess.check_output([*TWO, *line(workdir, steps, "pmap")]))
    assert (result["resumed_from"], result["devices"]) == (stopped, 4)
    run(tmp_path / "one")
    one, two = ([line["loss"] for line in logged(path, "train")] for path in (tmp_path / "one", workdir))
    assert (len(two), two[:14]) == (steps, pytest.approx(one, rel=1e-5))


@pytest.mark.slow
@pytest.mark.parametrize("victim", [0, 1])
def test_when_one_process_dies_the_other_exits(tmp_path, victim):
    processes = [subprocess.Popen(call) for call in local.calls(line(tmp_path, 10**6), processes=2, devices=2)]
    try:
        wait_for(lambda: list(tmp_path.glob("checkpoints/latest/*[0-9]")), processes[0])
        processes[victim].kill()
        assert processes[1 - victim].wait(120) != 0
    finally:
        for process in processes:
            process.kill()
