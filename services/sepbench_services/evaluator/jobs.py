"""The evaluator's half of a job: the mixture goes out, the output comes back and is scored."""

import json
import traceback
from collections.abc import Callable, Iterator

from sepbench.errors import InputError, NotApplicable
from sepbench.rpc.chunks import problem_parts, read_outcome
from sepbench.scoring.estimates import Stacked
from sepbench.v1.common_pb2 import Job, OutcomePart, ProblemPart
from sepbench_services.evaluator.anchors import ANCHORS
from sepbench_services.evaluator.scene_cache import SceneCache
from sepbench_services.evaluator.submissions import read_submitted
from sepbench_services.store.database import Store
from sepbench_services.store.entries import load_method, submitted_files
from sepbench_services.store.outputs import save_output
from sepbench_services.store.results import JobKey, Result, Status, save_result
from sepbench_services.store.runs import is_pending


def start_job(store: Store, scenes: SceneCache, job: Job) -> Iterator[ProblemPart]:
    if not is_pending(store, job):
        return iter(())
    kind, method, definition = load_method(store, job.method)
    scene = scenes.get(job.scene).scene
    if kind == "plugin":
        return problem_parts(scene.problem, method, job.seed)

    def output() -> Stacked:
        if kind == "submission":
            return read_submitted(store, submitted_files(store, job.method, job.scene), scene, definition)
        anchor = ANCHORS[method.task][method.name]
        return Stacked(anchor.function(scene, definition, **json.loads(method.params_json)), ())

    _save(store, scenes, job, _score(store, scenes, job, output, seconds=None))
    return iter(())


def finish_job(store: Store, scenes: SceneCache, parts: Iterator[OutcomePart]) -> None:
    header, output = read_outcome(parts)
    if not is_pending(store, header.job):
        return
    if output is not None:
        result = _score(store, scenes, header.job, lambda: Stacked(output, ()), header.seconds)
    elif header.HasField("skipped"):
        result = Result(Status.SKIPPED, message=header.skipped)
    else:
        result = Result(Status.FAILED, message=header.failure.message, traceback=header.failure.traceback)
    _save(store, scenes, header.job, result)


def _score(
    store: Store, scenes: SceneCache, job: Job, get_output: Callable[[], Stacked], seconds: float | None
) -> Result:
    rendered = scenes.get(job.scene)
    try:
        output, adjustments = get_output()
        scores = rendered.score(load_method(store, job.method).definition, output)
    except NotApplicable as error:
        return Result(Status.SKIPPED, message=str(error))
    except InputError as error:
        return Result(Status.FAILED, message=str(error))
    except Exception as error:
        message = f"scoring failed: {type(error).__name__}: {error}"
        return Result(Status.FAILED, message=message, traceback=traceback.format_exc())
    save_output(store, JobKey(job.method, job.scene, job.seed), output)
    scores = scores.model_copy(update={"diagnoses": adjustments + scores.diagnoses})
    problem = rendered.scene.problem
    rtf = seconds and seconds * problem.sample_rate / problem.mixture.shape[1]
    return Result(Status.UNDEFINED if scores.output_at_fault else Status.SCORED, scores, rtf)


def _save(store: Store, scenes: SceneCache, job: Job, result: Result) -> None:
    columns = load_method(store, job.method).definition.columns
    save_result(
        store, JobKey(job.method, job.scene, job.seed), result, columns, scenes.get(job.scene).mixture_sha256
    )
