"""Fitting samples on a Dask cluster, through storage that its workers share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastglove._io.outputs import writing_errors
from fastglove._io.spool import OpenFile, Spool
from fastglove._runtime.progress import Meter
from fastglove._runtime.resources import Resources
from fastglove.counts.cluster.client import await_workers, run_tasks
from fastglove.counts.cluster.scratch import job_folder
from fastglove.counts.cluster.tasks import Job
from fastglove.studies.fitting import Fit, Fitter
from fastglove.studies.samples import Sample


def fit_on_cluster(
    fitter: Fitter, samples: Sequence[Sample], resources: Resources, meter: Meter, client: Any
) -> Iterator[Fit]:
    await_workers(client)
    with job_folder(resources.scratch_folder()) as folder:
        job = Job(folder, resources.memory + resources.held if resources.is_chosen else None)
        with writing_errors(folder):
            file = OpenFile.at(folder / "text.data-ids", "x+b")
        spool, documents = Spool(resources, file=file), fitter.documents
        blocks = list(map(spool.put, documents.chosen(documents.groups >= -1)))
        file.file.close()  # network file systems publish data on a close
        job.put("text", replace(fitter, documents=replace(documents, blocks=blocks)))
        calls = [partial(_fit, job, sample, f"fit-{n}") for n, sample in enumerate(samples)]
        for name in run_tasks(client, calls, meter):
            yield job.get(name)
            job.remove(name)


def _fit(job: Job, sample: Sample, name: str) -> str:
    resources = job.resources()
    fitter: Fitter = job.get("text")
    fit = fitter.fit(sample, resources.without(fitter.documents.memory))
    job.put(name, fit._replace(matrix=np.asarray(fit.matrix)))
    return name
