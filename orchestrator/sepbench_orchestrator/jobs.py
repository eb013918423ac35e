"""The one job function, which both dispatchers run."""

from collections.abc import Callable, Iterable, Iterator

from sepbench.v1.common_pb2 import Job, OutcomePart, ProblemPart
from sepbench.v1.evaluator_pb2 import ListJobsRequest
from sepbench_services.evaluator.service import EvaluatorService

Solve = Callable[[Iterator[ProblemPart]], Iterable[OutcomePart]]


def run_job(job: Job, evaluator: EvaluatorService, solve: Solve) -> None:
    # Each stream is read whole before the next call, so that an error names the service at fault.
    problem = list(evaluator.start_job(job))
    if problem:
        outcome = list(solve(iter(problem)))
        del problem
        outcome[0].header.job.CopyFrom(job)
        evaluator.finish_job(iter(outcome))


def pending_jobs(evaluator: EvaluatorService, run: int, methods: Iterable[int] = ()) -> Iterator[Job]:
    """One pass over the run's jobs that have no result, a page at a time."""
    request = ListJobsRequest(run=run, methods=methods)
    while page := evaluator.list_jobs(request).jobs:
        yield from page
        request.after.CopyFrom(page[-1])
