"""A Slurm job."""

import shlex
from collections.abc import Sequence

WARNING_SECONDS = 120  # Before the time limit, the tasks get SIGTERM, and save.
# The trap keeps the script alive while the tasks save. It fires when Slurm itself ends the job, which Slurm then
# requeues if it was pre-empted, and must not if it was cancelled.
_SCRIPT = """\
trap 'ended=1' TERM
{joined}srun --cpus-per-task={cpus} {command}{shard}
status=$?
if [ $status = 143 ] && [ -z "$ended" ]; then scontrol requeue "$SLURM_JOB_ID"; fi
exit $status"""


def call(
    command: Sequence[str],
    nodes: int,
    gpus: int,
    cpu_tasks: int | None,
    cpus: int,
    sbatch: Sequence[str],
    array: int | None,
) -> list[str]:
    """Each task sees its node's GPUs, as NCCL needs, and JAX gives it the one with its local number.

    A job of an `array` is instead one task, which makes its part of a sweep's runs on all its GPUs.
    """
    joined, shard = ("", f' --shard="$SLURM_ARRAY_TASK_ID/{array}"') if array else ("JAXAFFECT_DISTRIBUTED=1 ", "")
    return [
        "sbatch",
        "--job-name=jaxaffect",
        f"--nodes={nodes}",
        f"--ntasks-per-node={1 if array else cpu_tasks or gpus}",
        *([f"--array=0-{array - 1}"] if array else []),
        *([] if cpu_tasks else [f"--gres=gpu:{gpus}"]),
        f"--cpus-per-task={cpus}",
        "--requeue",
        "--open-mode=append",
        f"--signal=TERM@{WARNING_SECONDS}",
        *sbatch,
        "--wrap",
        _SCRIPT.format(joined=joined, cpus=cpus, command=shlex.join(command), shard=shard),
    ]
