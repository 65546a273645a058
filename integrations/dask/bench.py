"""Times the `ensemble` example on two Dask workers, beside two local threads.

cargo build --release --features ensemble --example ensemble
python integrations/dask/bench.py target/release/examples/ensemble
"""

import os
import subprocess
import sys
from collections.abc import Callable
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from distributed import Client, LocalCluster

from stillframe_dask import run_study

# A run then takes about a second.
ENV = {"AGENTS": "170000"}
ROUNDS = 3


def seconds(work: Callable[[str], object]) -> float:
    with TemporaryDirectory() as out:
        start = perf_counter()
        work(out)
        return perf_counter() - start


def main(program: str) -> None:
    def on_threads(out: str) -> None:
        command = [program, "--out", out, "--threads", "2", "--format", "parquet"]
        subprocess.run(command, env={**os.environ, **ENV}, check=True, capture_output=True)

    cluster = LocalCluster(
        host="127.0.0.1", dashboard_address=None, n_workers=2, threads_per_worker=1
    )
    with cluster, Client(cluster) as client:
        rounds = [
            (seconds(on_threads), seconds(lambda out: run_study(client, program, out, env=ENV)))
            for _ in range(ROUNDS)
        ]
    threads, workers = map(median, zip(*rounds, strict=True))
    ratio = median(on_dask / local for local, on_dask in rounds)
    print(f"two threads {threads:.1f} s, two workers {workers:.1f} s, ratio {ratio:.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
