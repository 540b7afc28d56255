"""An experiment under way: its jobs' states, its timings, and its checkpoints."""

from dataclasses import dataclass, field

from rlcli.arrays import State
from rlcli.experiments.experiment import Experiment
from rlcli.results.folder import RunFolder
from rlcli.waits import waiting


@dataclass(eq=False)
class Task:
    """A state is replaced whole, so any moment suits a checkpoint."""

    experiment: Experiment
    folder: RunFolder | None
    states: dict[int, State] = field(default_factory=dict)
    earlier_seconds: float = 0.0
    error: Exception | None = None
    timings: list[tuple[float, float, float]] = field(default_factory=list)
    unfinished: int = 0
    gained: int = 0  # work, since this launch began
    jobs_a_second: float = 0.0  # how fast new jobs were begun, when last they were
    parcel: bytes | None = None  # the experiment, as helper processes are sent it
    stays_here: bool = False  # since a helper process has declined it

    def done(self, job: int) -> int:
        return self.experiment.done(job, self.states[job]) if job in self.states else 0

    def seconds_left(self) -> float:
        """For one worker, roughly. 0 while nothing is known."""
        spent = sum(ended - began for began, ended, _ in self.timings)
        left = self.experiment.jobs * self.experiment.size(0) - self.gained
        return spent * left / self.gained if self.gained else 0.0

    def learn_seconds(self) -> float:
        """The wall time during which any slice ran, times the share of it that was learning."""
        busy, reached = 0.0, 0.0
        for began, ended, _ in sorted(self.timings):
            busy, reached = busy + max(0.0, ended - max(began, reached)), max(reached, ended)
        spent = sum(ended - began for began, ended, _ in self.timings)
        learning = sum(seconds for _, _, seconds in self.timings)
        return self.earlier_seconds + (busy * learning / spent if spent else 0.0)

    def checkpoint(self) -> None:
        if self.folder is not None and self.states:
            states = {job: self.experiment.to_store(each) for job, each in self.states.items()}
            with waiting("Saving a checkpoint"):
                self.folder.save_checkpoint(states, self.learn_seconds())
