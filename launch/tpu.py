"""Every worker of a TPU VM."""

import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath


def call(command: Sequence[str], name: str, zone: str, project: str | None, venv: str | None) -> list[str]:
    """JAX finds the other workers by itself."""
    program = str(PurePosixPath(venv, "bin", command[0])) if venv else command[0]
    remote = shlex.join(["env", "JAXAFFECT_DISTRIBUTED=1", program, *command[1:]])
    where = [f"--zone={zone}", *([f"--project={project}"] if project else [])]
    return ["gcloud", "compute", "tpus", "tpu-vm", "ssh", name, *where, "--worker=all", f"--command={remote}"]
