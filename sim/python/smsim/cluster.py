"""Hands a sweep's tasks to Dask. sim/study/delegation.h describes the lines."""

from __future__ import annotations

import contextlib
import itertools
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING

from smsim.program import PROGRAM, InputError, call, environment

if TYPE_CHECKING:
    from distributed import Client, Future


def perform(order: str, _trace: object = None) -> str:
    return call(["sweep", "--task"], order)


def replies(orders: Iterable[str], client: Client) -> Iterator[str]:
    """Dask runs again whatever a lost worker held."""
    from distributed import as_completed

    tasks: dict[str, list[Future]] = {"trace": [], "point": []}
    names = {}
    for order in orders:
        kind, trace = order.split()[:2]
        needs = tasks["trace"][int(trace)] if kind == "point" and trace != "-1" else None
        future = client.submit(perform, order, needs, pure=False)
        names[future.key] = kind, len(tasks[kind])
        tasks[kind].append(future)
    for future in as_completed(tasks["trace"] + tasks["point"]):
        kind, number = names[future.key]
        try:
            yield f"{kind} {number} {future.result()}"
        except Exception as error:
            if kind == "point":
                yield f"lost {number} {f'on the cluster: {error!r}'.encode().hex()}"
    yield "end"


def delegate(
    arguments: Sequence[str], client: Client, stderr: IO[str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs `smsim sweep` with the arguments, which checks the study here and keeps the results."""
    command = [str(PROGRAM), "sweep", *arguments, "--delegate"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=stderr, errors="replace", env=environment()
    ) as sweep:
        assert sweep.stdin and sweep.stdout
        # A sweep that has ended says why.
        with contextlib.suppress(BrokenPipeError), sweep.stdin:
            for reply in replies(itertools.takewhile(str.strip, sweep.stdout), client):
                print(reply, file=sweep.stdin, flush=True)
        printed = sweep.stdout.read()
    return subprocess.CompletedProcess(command, sweep.returncode, printed)


def check_job(script: str) -> None:
    """dask-jobqueue only logs that sbatch failed, and the sweep would wait for its workers for ever."""
    tried = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, errors="replace")
    if tried.returncode != 0:
        raise InputError(f"Slurm refuses the job that jobqueue.yaml describes: {tried.stderr.strip()}")


@contextlib.contextmanager
def connect(address: str) -> Iterator[Client]:
    """To a scheduler, or to `slurm:JOBS` new Slurm jobs as dask-jobqueue's configuration describes them."""
    from distributed import Client

    kind, _, jobs = address.partition(":")
    if kind != "slurm":
        with Client(address) as client:
            yield client
        return
    if not jobs.isdecimal() or int(jobs) == 0:
        raise InputError("say how many Slurm jobs to start, as in --dask slurm:8")
    from dask_jobqueue import SLURMCluster

    with SLURMCluster() as cluster, Client(cluster) as client:
        check_job(cluster.job_script())
        cluster.scale(jobs=int(jobs))
        yield client
