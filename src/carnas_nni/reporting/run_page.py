"""The page of a run."""

from pathlib import Path

from carnas_nni.errors import StorageError
from carnas_nni.explaining.abilities import can_explain, caveats
from carnas_nni.metrics import metrics_for
from carnas_nni.reporting.explanation_page import illustrate
from carnas_nni.reporting.records import OBSERVATIONS, Observations, RunScores, read_record, read_table
from carnas_nni.reporting.run_charts import history_chart, shift_chart
from carnas_nni.reporting.templates import metric_name, render
from carnas_nni.run_folder import HISTORY, METRICS
from carnas_nni.storage import read_header

_HISTORY = {"member": int, "stage": str, "epoch": int, "valid": float}


def page(folder: Path) -> str:
    run, header = read_record(folder / METRICS, RunScores), read_header(folder)
    history, task = read_table(folder / HISTORY, _HISTORY), header.data.task
    seen = read_record(folder / OBSERVATIONS, Observations) if (folder / OBSERVATIONS).exists() else None
    metrics = list(dict.fromkeys([run.metric, *metrics_for(task.kind)]))
    if "valid" not in run.parts or not all(getattr(p, m) for p in run.parts.values() for m in metrics):
        raise StorageError(f"{folder / METRICS} is damaged: some scores are missing.")
    main = run.parts.get("test", run.parts["valid"])
    per_task = getattr(main, run.metric).per_task
    sign = -1 if task.higher_is_better else 1
    unit = "atoms" if header.data.featuriser else "nodes"
    return render(
        "run.html",
        run=run,
        header=header,
        metrics=metrics + ["pooled_roc_auc"] * all(part.pooled_roc_auc for part in run.parts.values()),
        main="test" if "test" in run.parts else "valid",
        task_order=sorted(range(len(per_task)), key=lambda k: (per_task[k] is None, sign * (per_task[k] or 0))),
        history=history_chart(history, metric_name(run.metric)) if len(history) else None,
        seen=seen,
        shift=seen and shift_chart(seen.parts, unit),
        found=seen and seen.findings and illustrate(seen.findings),
        notes=caveats(header.settings) if can_explain(header.settings) else [],
    )
