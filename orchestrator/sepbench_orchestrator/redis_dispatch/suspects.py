"""Jobs under which services have died. One is blamed only for a death that it shared with no other job."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Literal

Victim = Literal["worker", "evaluator"]
MAX_DEATHS = 3


class Suspects:
    def __init__(self) -> None:
        self._deaths: defaultdict[Hashable, defaultdict[Victim, set[Hashable]]]
        self._deaths = defaultdict(lambda: defaultdict(set))

    def record_death(self, job: Hashable, victim: Victim, instance: Hashable) -> bool:
        """Whether `job` has had its last chance. An `instance` that is lost twice had not died."""
        instances = self._deaths[job][victim]
        instances.add(instance)
        return len(instances) >= MAX_DEATHS

    def needs_to_itself(self, job: Hashable) -> Victim | None:
        """The service that `job` must not share, since its next attempt is its last."""
        if deaths := self._deaths.get(job):
            for victim in ("evaluator", "worker"):
                if len(deaths[victim]) >= MAX_DEATHS - 1:
                    return victim
        return None

    def forget(self, job: Hashable) -> None:
        self._deaths.pop(job, None)
