"""DuckDB and pandas read the tables back."""

import json
import math
import re
import subprocess

import duckdb
import pandas as pd
import pytest

FIELDS = {
    "flag": ("BOOLEAN", [True, None, False]),
    "signed": ("BIGINT", [-(2**63), 2**63 - 1, None]),
    "unsigned": ("UBIGINT", [2**64 - 1, None, 2**53 + 1]),
    "float": ("DOUBLE", [-0.0, 3, None]),
    "text": ("VARCHAR", ["=1+1", "", None]),
}


@pytest.fixture(scope="module")
def table(stillframe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    others = {
        "odd": [{"$float": "NaN"}, {"$float": "-inf"}, None],
        "wide": [-1, 2**64 - 1, None],
        "mixed": [1, "1", list(range(17))],
        "inexact": [2**53 + 1, 0.5, None],
        "target": [{"$id": "7v2"}, None, None],
    }
    columns = {name: values for name, (_, values) in FIELDS.items()} | others
    entities = [
        {"id": f"{n}v0", "components": {"it": {name: it[n] for name, it in columns.items()}}}
        for n in range(3)
    ]
    (folder / "a.json").write_text(json.dumps({"stillframe": 1, "entities": entities}))
    command = [stillframe, "export", "a.json", "--format", "parquet", "--out", "."]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "it.parquet"


def test_duckdb_finds_each_type_and_value(table):
    rows = duckdb.read_parquet(str(table))
    types = dict(zip(rows.columns, map(str, rows.types), strict=True))
    found = dict(zip(rows.columns, map(list, zip(*rows.fetchall(), strict=True)), strict=True))
    assert {name: (types[name], found[name]) for name in FIELDS} == FIELDS
    assert (types["tick"], found["entity"]) == ("BIGINT", ["0v0", "1v0", "2v0"])
    assert math.copysign(1, found["float"][0]) == -1
    assert repr(found["odd"]) == "[nan, -inf, None]"
    assert rows.filter("isnan(odd) AND unsigned > 9223372036854775807").count("*").fetchall()[
        0
    ] == (1,)
    assert found["wide"] == ["-1", str(2**64 - 1), None]
    assert list(map(json.loads, found["mixed"])) == [1, "1", list(range(17))]
    assert found["inexact"] == [str(2**53 + 1), "0.5", None]
    assert found["target"] == ["7v2", None, None]


def test_pandas_finds_each_value(table):
    frame = pd.read_parquet(table, dtype_backend="pyarrow")
    for name, (_, values) in FIELDS.items():
        assert [None if it is pd.NA else it for it in frame[name]] == values
    assert repr(list(frame["odd"])) == "[nan, -inf, <NA>]"


def test_parquet_of_many_row_groups_has_the_rows_of_csv(program, stillframe, tmp_path):
    def call(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    for run in "01":
        call(program, "record", run, f"{run}.rec")
    for form in ("csv", "parquet"):
        call(stillframe, "export", "0.rec", "1.rec", "--format", form, "--out", ".")
    for name in ("health", "contacts", "stillframe.seed"):
        found = pd.read_parquet(tmp_path / f"{name}.parquet")
        assert len(found) >= 2 * 201 * 2000
        pd.testing.assert_frame_equal(found, pd.read_csv(tmp_path / f"{name}.csv"))
    groups = "SELECT max(row_group_id) FROM parquet_metadata(?)"
    assert duckdb.execute(groups, [str(tmp_path / "health.parquet")]).fetchone()[0] > 2


def test_the_plot_in_the_manual_is_drawn(program, manual, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    subprocess.run([program, "--format", "parquet"], check=True)
    names = {}
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[-1], names)
    assert len(names["axes"].lines) == len(names["axes"].collections) == 3
    assert (tmp_path / "ensemble.png").stat().st_size > 10_000
