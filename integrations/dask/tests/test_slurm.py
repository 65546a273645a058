"""The manual's lines for Slurm, with a stand-in for `sbatch` that runs each job at once."""

import os
import subprocess

import pytest

SBATCH = r"""#!/bin/bash
for argument; do
    case $argument in
        --array=*) last=${argument#--array=0-} ;;
        --dependency=*) [ "$argument" = --dependency=afterany:77 ] || exit 1 ;;
    esac
done
[ "${last:-0}" -le 1000 ] || exit 1 # Slurm's default MaxArraySize is 1001.
for task in $(seq 0 "${last:-0}"); do SLURM_ARRAY_TASK_ID=$task sh -c "${!#}" >/dev/null; done
echo '77;cluster'
"""

# It prints before each command, as a model may, and lists one real run so many times.
PROGRAM = """#!/bin/sh
printf 'loading\\nready '
case $1 in
    list) yes "$(cat line)" | head -n {runs} ;;
    *) echo "$@" >> calls ;;
esac
"""


@pytest.mark.parametrize("runs", [3, 1001, 2500])
def test_each_run_is_done_once_and_then_the_tables(program, manual, tmp_path, runs):
    listed = subprocess.check_output([program, "list", "--json"], cwd=tmp_path, text=True)
    (tmp_path / "line").write_text(listed.splitlines()[0])
    for name, text in [("sbatch", SBATCH), ("ensemble", PROGRAM.format(runs=runs))]:
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    lines = manual.split("## On Slurm")[1].split("```sh\n")[1].split("```")[0]
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-e", "-c", lines], cwd=tmp_path, env=env, check=True)

    first, *jobs, last = (tmp_path / "calls").read_text().splitlines()
    numbers = [int(word) for job in jobs for word in job.split() if word.isdigit()]
    assert (first, sorted(numbers), last.split()[0]) == ("warm-up", list(range(runs)), "tables")
