"""The `ensemble` example on a real scheduler with two worker processes."""

import json
import os
import shlex
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import PureWindowsPath

import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

from stillframe_dask import RunsFailed, StudyError, run_study
from stillframe_dask._worker import Delivery

SMALL = {"AGENTS": "400"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        n_workers=2,
        threads_per_worker=1,
        local_directory=str(tmp_path_factory.mktemp("workers")),
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def files(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def test_a_worker_is_killed_and_the_results_are_those_of_a_local_run(client, program, tmp_path):
    # The first try at run 7 tells its worker, and stands still until that is gone.
    victim, tries = tmp_path / "victim", tmp_path / "tries"
    wrapper = script(
        tmp_path / "wrapper",
        f"""echo 'a model may print'; echo 7
        if [ "$3" = 7 ]; then
            echo $PPID >> {tries}
            if [ ! -e {victim} ]; then
                echo $PPID > {victim}.new && mv {victim}.new {victim}
                while kill -0 $PPID 2>/dev/null; do sleep 0.05; done
                exit 9
            fi
        fi
        exec {shlex.quote(str(program))} "$@" """,
    )
    workers = set(client.run(os.getpid).values())
    with ThreadPoolExecutor() as pool:
        study = pool.submit(run_study, client, wrapper, tmp_path / "dask", env=SMALL)
        wait_for(victim.exists)
        assert int(victim.read_text()) in workers
        os.kill(int(victim.read_text()), signal.SIGKILL)
        frame = study.result(timeout=120)
    assert len(set(tries.read_text().split())) == 2

    local = [program, "--out", tmp_path / "local", "--format", "parquet"]
    subprocess.run(local, env=SMALL, check=True)
    assert files(tmp_path / "dask") == files(tmp_path / "local")
    assert len(frame) == 24 * 201
    assert frame.groupby("vaccinated")["infected"].mean().is_monotonic_decreasing
    listed = subprocess.check_output([*local, "list", "--json"], env=SMALL).splitlines()
    found = frame.groupby("run")[["seed", "checksum"]].first().to_dict("records")
    assert found == [{key: json.loads(it)[key] for key in ("seed", "checksum")} for it in listed]


def test_the_workers_need_nothing_of_the_clients_disk(client, program, tmp_path, monkeypatch):
    # They have another working directory, so neither path leads anywhere for them.
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my model").symlink_to(program)
    assert run_study(client, "my model", "-é out", env=SMALL)["run"].nunique() == 24

    left = client.run(lambda dask_worker: os.listdir(dask_worker.local_directory))  # noqa: PTH208
    assert not [name for names in left.values() for name in names if "stillframe" in name]


def test_a_failure_stops_no_other_run_and_only_it_is_done_again(client, program, tmp_path):
    out, calls, real = tmp_path / "out", tmp_path / "calls", shlex.quote(str(program))
    flaky = script(tmp_path / "flaky", f'[ "$3" = 5 ] && echo no >&2 && exit 1\nexec {real} "$@"')
    with pytest.raises(RunsFailed, match=r"runs \[5\] failed.*\nno") as failure:
        run_study(client, program, out, worker_program=flaky, env=SMALL)
    assert set(failure.value.frame["run"]) == set(range(24)) - {5}

    counted = script(tmp_path / "counted", f'echo "$3" >> {calls}\nexec {real} "$@"')
    frame = run_study(client, program, out, worker_program=counted, env=SMALL)
    assert (frame["run"].nunique(), calls.read_text()) == (24, "5\n")
    pd.testing.assert_frame_equal(run_study(client, program, out, env=SMALL), frame)

    with pytest.raises(StudyError, match="of another study"):
        run_study(client, program, out, env={"AGENTS": "401"})


def test_workers_with_another_model_are_refused(client, program, tmp_path):
    other = script(tmp_path / "other", f'AGENTS=401 exec {shlex.quote(str(program))} "$@"')
    with pytest.raises(RunsFailed, match="of another study") as failure:
        run_study(client, program, tmp_path / "out", worker_program=other, env=SMALL)
    assert len(failure.value.causes) == 24


def test_a_path_from_a_windows_client_reaches_the_workers(client, program, tmp_path):
    as_windows_has_it = PureWindowsPath(program)
    frame = run_study(client, program, tmp_path, worker_program=as_windows_has_it, env=SMALL)
    assert frame["run"].nunique() == 24


def test_what_a_model_prints_without_a_line_end_hides_no_run(client, program, tmp_path):
    noisy = script(tmp_path / "noisy", f'printf "{{x"\nexec {shlex.quote(str(program))} "$@"')
    assert run_study(client, noisy, tmp_path / "out", env=SMALL)["run"].nunique() == 24


class Fatal(WorkerPlugin):
    """Ends the first worker that a study's files are delivered to."""

    def __init__(self, mark):
        self.mark = mark

    def setup(self, worker):
        deliver, mark = Delivery.setup, self.mark

        def die_once(delivery, worker):
            with suppress(FileExistsError):
                mark.touch(exist_ok=False)
                os._exit(9)
            deliver(delivery, worker)

        Delivery.setup = die_once


def test_a_worker_may_be_lost_while_the_files_are_delivered(client, program, tmp_path):
    client.register_plugin(Fatal(tmp_path / "died"))
    assert run_study(client, program, tmp_path / "out", env=SMALL)["run"].nunique() == 24
    assert (tmp_path / "died").exists()
