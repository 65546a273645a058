"""What happens on a worker, which shares no disk with the client."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from distributed import Worker, WorkerPlugin, get_worker

from ._program import Program


@dataclass(frozen=True)
class Site:
    """Where a study lies on each worker."""

    name: str
    program: str
    """Absolute if it is installed there, and otherwise within the folder.

    It is text, since a worker cannot unpickle the `Path` of another platform.
    """
    env: Mapping[str, str]

    def folder(self, worker: Worker) -> Path:
        return Path(worker.local_directory, self.name)


class Delivery(WorkerPlugin):
    """Writes files to each worker. The scheduler keeps it, for those that join later."""

    def __init__(self, site: Site, files: Mapping[str, bytes]) -> None:
        self.site = site
        self.files = files

    def setup(self, worker: Worker) -> None:
        folder = self.site.folder(worker)
        folder.mkdir(exist_ok=True)
        for name, contents in self.files.items():
            (folder / name).write_bytes(contents)
            (folder / name).chmod(0o700)

    def teardown(self, worker: Worker) -> None:
        shutil.rmtree(self.site.folder(worker), ignore_errors=True)


def new_site(program: str, env: Mapping[str, str]) -> Site:
    return Site(f"stillframe-{uuid4().hex}", program, env)


def do_run(site: Site, number: int, file: str) -> bytes:
    """Returns the file of the result."""
    folder = site.folder(get_worker())
    Program(folder / site.program, folder, site.env).call("run", str(number), "--no-check")
    result = (folder / file).read_bytes()
    (folder / file).unlink()
    return result
