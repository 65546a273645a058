import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "debug")


@pytest.fixture(scope="session")
def program():
    return BUILT / "examples" / "ensemble"


@pytest.fixture(scope="session")
def stillframe():
    return BUILT / "stillframe"


@pytest.fixture(scope="session")
def manual():
    return (ROOT / "docs" / "ensembles.md").read_text()
