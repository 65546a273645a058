"""Calling the program of a study, which is a Rust `Study::main`."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

RUNS_ARE_MISSING = 1
"""The program's exit code if it has done what it could."""

KEPT_CHARACTERS = 4000
"""So much of the end of what a failing program wrote goes into the error."""


class StudyError(Exception):
    """The study's program has failed. The message has what it said."""


@dataclass(frozen=True)
class Program:
    path: Path
    folder: Path
    env: Mapping[str, str]

    def call(self, *arguments: str, may_lack_runs: bool = False) -> list[str]:
        """Returns the lines that it prints."""
        ended = subprocess.run(
            [self.path, f"--out={self.folder}", *arguments],
            env={**os.environ, **self.env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if ended.returncode != 0 and not (may_lack_runs and ended.returncode == RUNS_ARE_MISSING):
            said = ended.stderr.strip()[-KEPT_CHARACTERS:]
            raise StudyError(f"{self.path.name} ended with status {ended.returncode}:\n{said}")
        return ended.stdout.split("\n")[:-1]
