"""An NNI experiment as its REST interface shows it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import nni
import requests

OPEN = ("WAITING", "RUNNING", "UNKNOWN")  # the states of a trial job that has not ended


@dataclass(frozen=True)
class Server:
    """The server at `root`, such as `http://localhost:8080`, with the experiment's URL prefix if it has one."""

    root: str

    @classmethod
    def of_channel(cls, url: str, marker: str) -> "Server":
        """The server behind a tuner's or a trial's command channel, whose path goes on with `marker`."""
        parts = urlsplit(url)
        return cls(f"http://{parts.netloc}{parts.path.rpartition(marker)[0]}")

    def _get(self, api: str) -> requests.Response:
        response = requests.get(f"{self.root}/api/v1/nni/{api}", timeout=120, proxies={"http": "", "all": ""})
        response.raise_for_status()
        return response

    def get(self, api: str) -> Any:
        return self._get(api).json()

    @property
    def folder(self) -> Path:
        """Where the experiment's study is kept."""
        return Path(self.get("experiment")["logDir"], "study")

    def metrics(self, job: str) -> list[Any]:
        """What a trial job has reported, intermediate and final."""
        return [nni.load(nni.load(record["data"])) for record in self.get(f"metric-data/{job}")]

    def last_words(self, job: str) -> str:
        """The last line of a trial job's standard error."""
        lines = self._get(f"trial-file/{job}/stderr").text.strip().splitlines()
        return lines[-1] if lines else "The trial's process ended without a score."


def parameters_of(job: dict[str, Any]) -> dict[str, Any]:
    """The parameters that NNI's page shows for a trial job. Empty while the job is being set up."""
    return nni.load(job["hyperParameters"][0])["parameters"] if job.get("hyperParameters") else {}
