"""Executes a notebook with papermill."""

from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from brainmoe.errors import BrainMoEError


class _OwnKernel(AsyncKernelManager):
    """Ignores installed kernels: one named python3 may belong to another environment."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

    def start_kernel(self, *arguments: Any, **options: Any) -> Any:
        # A cell's errors arrive as messages. The kernel's own stderr holds only start-up and shutdown noise.
        return super().start_kernel(*arguments, **options | {"stderr": DEVNULL})


def execute(source: Path, target: Path, folder: Path, parameters: dict[str, str]) -> None:
    try:
        papermill.execute_notebook(
            source,
            target,
            parameters,
            cwd=folder,
            kernel_name="python3",
            kernel_manager_class=_OwnKernel,
            progress_bar=False,
            request_save_on_cell_execute=False,
        )
    except papermill.PapermillExecutionError as error:
        raise BrainMoEError(
            f"{source.name} failed in cell {error.exec_count}: {error.ename}: {error.evalue}\n"
            f"The traceback is in {target}."
        ) from None
    except DeadKernelError:
        raise BrainMoEError(f"{source.name} failed: its Python process died, perhaps for lack of memory.") from None
