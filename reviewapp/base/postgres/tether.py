"""Clean-up that happens even when this process is killed outright."""

import subprocess
from pathlib import Path

# Helper processes start here, so that they import this very copy of the code and nothing from the
# folder that the command was typed in.
CODE_ROOT = Path(__file__).resolve().parents[3]


class Tether:
    """An idle shell, leading a new process group, that runs a command once this process has gone.

    It waits on a pipe that only this process holds, and the kernel closes that however the process ends.
    """

    def __init__(self, *command: str) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; "$@"', "walkaround-tether", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=CODE_ROOT,
            process_group=0,
        )

    def cut(self) -> None:
        """Dismiss the shell without running the command."""
        self._shell.kill()
        self._shell.communicate()
