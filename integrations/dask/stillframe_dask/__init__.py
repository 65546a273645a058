"""Spreads the runs of a Stillframe study over a Dask cluster."""

from ._program import StudyError
from ._study import RunsFailed, run_study

__all__ = ["RunsFailed", "StudyError", "run_study"]
