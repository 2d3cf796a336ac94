"""Advice for orchestrators."""

from kg.api.advice import Fitness, Resources, UsualProcesses
from kg.client.connection import Connection, DatasetName


class Advising(Connection):
    def usual_processes(self, dataset: DatasetName) -> UsualProcesses:
        """The processes most used on data of this Dataset's object type, with their usual parameters."""
        return self._link.get("/api/orchestration/operation_type", UsualProcesses, dataset=self._version(dataset))

    def fitness(
        self,
        dataset: DatasetName,
        *,
        min_trust: float | None = None,
        min_quality: float | None = None,
        max_age: float | None = None,
    ) -> Fitness:
        """Whether a Dataset, or `DATASET@VERSION`, is fit to process, and why. `max_age` is in seconds."""
        limits = {"min_trust": min_trust, "min_quality": min_quality, "max_age": max_age}
        return self._link.get("/api/orchestration/scope", Fitness, dataset=self._version(dataset), **limits)

    def resources(self, process: str, *inputs: DatasetName, size: int | None = None) -> Resources:
        """What a run of a process will need, for these inputs or for `size` bytes of input."""
        named = [self._version(dataset) for dataset in inputs]
        return self._link.get("/api/orchestration/resources", Resources, process=process, dataset=named, size=size)
