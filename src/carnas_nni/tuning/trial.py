"""A trial job of an NNI experiment: `python -m carnas_nni.tuning.trial`. It leaves its run in NNI's trial folder."""

import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

import nni

from carnas_nni.config.sources import gather
from carnas_nni.errors import CarnasError, SettingsError
from carnas_nni.tuning.nni_api import Server, parameters_of
from carnas_nni.tuning.steps import count_steps, step_of


def _own_parameters() -> dict[str, Any]:
    """NNI hands parameters out in the order in which trials ask, but its page shows them in the order of starting.

    So a local trial takes what the page shows for it. A remote one cannot reach the page.
    """
    handed = dict(nni.get_next_parameter() or {})
    if os.environ.get("NNI_PLATFORM") != "local":
        return handed
    server = Server.of_channel(os.environ["NNI_TRIAL_COMMAND_CHANNEL"], "/env/")
    while not (shown := [parameters_of(j) for j in server.get("trial-jobs") if j["trialJobId"] == nni.get_trial_id()]):
        time.sleep(0.5)
    return shown[0] or handed


def run_trial() -> None:
    params = _own_parameters()
    if not {"trial", "job"} <= params.keys():
        raise SettingsError("This trial needs an NNI experiment whose tuner is carnas_nni.tuning.tuner.OptunaTuner.")
    number, job = params.pop("trial"), json.loads(params.pop("job"))

    from carnas_nni.fitting import fit
    from carnas_nni.prepare import read_data, settings_for

    given = gather(**job["settings"]) | gather(**params)
    dataset = read_data(job["data"], given)
    settings, folder = settings_for(dataset, given), Path(os.environ["NNI_OUTPUT_DIR"], "run")

    def report(record: dict[str, Any]) -> None:
        progress = {"step": step_of(record, settings), "steps": count_steps(settings)}
        nni.report_intermediate_result({"default": record["valid"], "trial": number} | progress)

    # NNI numbers a resumed job's scores from 0 again, so the job starts again too.
    result = fit(dataset, settings, folder, test=False, overwrite=True, on_epoch=report, progress=False)
    nni.report_final_result({"default": result.valid, "trial": number, "run": str(folder)})


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # NNI prunes with SIGINT, and takes an exit status for a failure
    try:
        run_trial()
    except CarnasError as error:
        sys.exit(" ".join(str(error).split()))
