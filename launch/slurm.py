"""A Slurm job."""

import shlex
from collections.abc import Sequence

WARNING_SECONDS = 120  # Before the time limit, the tasks get SIGTERM, and save.
# The trap keeps the script alive while the tasks save. It fires when Slurm itself ends the job, which Slurm then
# requeues if it was pre-empted, and must not if it was cancelled.
_SCRIPT = """\
trap 'ended=1' TERM
JAXAFFECT_DISTRIBUTED=1 srun --cpus-per-task={cpus} {command}
status=$?
if [ $status = 143 ] && [ -z "$ended" ]; then scontrol requeue "$SLURM_JOB_ID"; fi
exit $status"""


def call(
    command: Sequence[str], nodes: int, gpus: int, cpu_tasks: int | None, cpus: int, sbatch: Sequence[str]
) -> list[str]:
    """Each task sees its node's GPUs, as NCCL needs, and JAX gives it the one with its local number."""
    return [
        "sbatch",
        "--job-name=jaxaffect",
        f"--nodes={nodes}",
        f"--ntasks-per-node={cpu_tasks or gpus}",
        *([] if cpu_tasks else [f"--gres=gpu:{gpus}"]),
        f"--cpus-per-task={cpus}",
        "--requeue",
        "--open-mode=append",
        f"--signal=TERM@{WARNING_SECONDS}",
        *sbatch,
        "--wrap",
        _SCRIPT.format(cpus=cpus, command=shlex.join(command)),
    ]
