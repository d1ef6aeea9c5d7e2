"""A study's winner: the only run that is scored on the test set."""

import logging
import shutil
from pathlib import Path

from carnas_nni.config.presets import Values
from carnas_nni.config.settings import Settings
from carnas_nni.files import read_json
from carnas_nni.fitting import fit, score_test
from carnas_nni.reporting import report, report_run
from carnas_nni.run_folder import RUN, is_finished
from carnas_nni.tuning.ledger import BEST
from carnas_nni.tuning.plan import Plan

_log = logging.getLogger(__name__)


def _holds(folder: Path, settings: Settings) -> bool:
    if not is_finished(folder):
        return False
    stored = read_json(folder / RUN)["settings"]
    wanted = settings.model_dump(mode="json", exclude={"device", "space"})
    return all(stored.get(key, value) == value for key, value in wanted.items())


def publish(plan: Plan, folder: Path, params: Values, run: Path) -> Path:
    """Make `folder/best` the run with `params`, and return the study's page.

    Args:
        run: Where that trial left its run. If it is on another host's disk, the winner is trained again here.
    """
    best, scratch = folder / BEST, folder / f".{BEST}"
    dataset, settings = plan.data.unpack(), plan.settings(params)
    if not _holds(best, settings):
        shutil.rmtree(scratch, ignore_errors=True)
        if _holds(run, settings):
            shutil.copytree(run, scratch)
            score_test(scratch, dataset)
        else:
            _log.info("The best trial's run is not on this host, so it is trained again.")
            fit(dataset, settings, scratch, progress=False)
        report_run(scratch, dataset)
        shutil.rmtree(best, ignore_errors=True)
        scratch.rename(best)
    return report(folder)
