import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets."""
    root = os.environ.get("CARNAS_DATA")
    if not root or not (Path(root) / "ogbg_molbace").is_dir():
        pytest.skip("needs the public data sets: set CARNAS_DATA (see docs/data.md)")
    return Path(root)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """With CARNAS_NO_SKIPS set, as in CI, a skipped test is a failure."""
    report = yield
    if report.skipped and os.environ.get("CARNAS_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, but CARNAS_NO_SKIPS is set: {report.longrepr}"
    return report
