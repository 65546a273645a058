"""The client's side: which runs are missing, and what becomes of their results."""

import errno
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
from distributed import Client, as_completed

from ._program import Program, StudyError
from ._worker import Delivery, Site, do_run, new_site

StrPath = str | os.PathLike[str]

DELIVERY_TRIES = 5
"""Each worker that is lost during the delivery costs one."""


class RunsFailed(StudyError):
    """Some runs have failed. The results of the others are kept."""

    def __init__(self, causes: Mapping[int, str], frame: pd.DataFrame) -> None:
        first = min(causes)
        super().__init__(f"runs {sorted(causes)} failed. Run {first}: {causes[first]}")
        self.causes = causes
        """By the number of the run."""
        self.frame = frame
        """What `run_study` would have returned, for the other runs."""


def run_study(
    client: Client,
    program: StrPath,
    out: StrPath = "results",
    *,
    worker_program: StrPath | None = None,
    env: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Does the runs that have no result in the folder `out`, and returns the tables of all.

    The frame has a row for each tick of each run, with its parameters, seed and checksum. A
    parameter that has the name of a measure ends in `_parameter`.

    `program` warms up here, and is then sent to the workers. If they are of another platform, or
    it needs files beside it, install it there and give that absolute path as `worker_program`.
    `env` is added to its environment, here and there.

    Raises `RunsFailed` once all other runs are done, and `StudyError` if the program refuses.
    """
    local = Program(Path(program).absolute(), Path(out), dict(env or {}))
    local.call("warm-up")
    missing = {run["run"]: run["file"] for run in _runs(local) if run["checksum"] is None}
    causes: dict[int, str] = {}
    if missing:
        shared = [local.folder / "study.json", *local.folder.glob("warm-*.save")]
        files = {path.name: path.read_bytes() for path in shared}
        if worker_program is None:
            worker_program = f"program{local.path.suffix}"
            files[worker_program] = local.path.read_bytes()
        site = new_site(_as_text(worker_program), local.env)
        try:
            _deliver(client, Delivery(site, files))
            causes = _spread(client, site, missing, local.folder)
        finally:
            # It fails if a worker has just been lost, whose files no longer matter.
            with suppress(OSError):
                client.unregister_worker_plugin(site.name)

    local.call("tables", "--format=parquet", may_lack_runs=bool(causes))
    runs_table, measures = (
        pd.read_parquet(local.folder / f"{name}.parquet", dtype_backend="pyarrow")
        for name in ("runs", "measures")
    )
    keys = ["run", "scenario", "replicate"]
    frame = measures.merge(runs_table, on=keys, suffixes=("", "_parameter"))
    if causes:
        raise RunsFailed(causes, frame)
    return frame


def _as_text(path: StrPath) -> str:
    """With forward slashes, which workers of any platform understand."""
    return path.as_posix() if isinstance(path, PurePath) else os.fspath(path)


def _deliver(client: Client, delivery: Delivery) -> None:
    """The scheduler asks all workers, and fails if one of them is lost meanwhile."""
    for tries_left in reversed(range(DELIVERY_TRIES)):
        try:
            client.register_plugin(delivery, name=delivery.site.name)
        except OSError:
            if tries_left == 0:
                raise
            time.sleep(1)
        else:
            return


def _runs(program: Program) -> Iterator[dict[str, Any]]:
    """Passes over whatever else the model prints."""
    for line in program.call("list", "--json"):
        # What it prints without ending the line stands before the first run.
        for start in (at for at, letter in enumerate(line) if letter == "{"):
            with suppress(ValueError):
                run = json.loads(line[start:])
                if {"run", "file", "checksum"} <= run.keys():
                    yield run
                    break


def _spread(client: Client, site: Site, missing: Mapping[int, str], out: Path) -> dict[int, str]:
    """Keeps each result as it comes, and returns why the others failed.

    The scheduler gives the runs of a lost worker to another.
    """
    numbers = {f"{site.name}-{number}": number for number in missing}
    futures = [
        client.submit(do_run, site, number, missing[number], key=key, priority=-number)
        for key, number in numbers.items()
    ]
    causes = {}
    try:
        for count, future in enumerate(as_completed(futures, loop=client.loop), start=1):
            number = numbers[future.key]
            try:
                result = future.result()
            except Exception as error:
                causes[number] = f"{type(error).__name__}: {error}"
            else:
                _write_whole(out / missing[number], result)
            future.release()
            end = f"failed: {causes[number]}" if number in causes else "is done"
            print(f"[{count}/{len(missing)}] run {number} {end}", file=sys.stderr)
    finally:
        client.cancel(futures)
    return causes


def _write_whole(path: Path, contents: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with temporary.open("wb") as file:
            file.write(contents)
            file.flush()
            try:
                os.fsync(file.fileno())
            except OSError as error:
                # Some shares cannot be flushed.
                if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
                    raise
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
