"""What a training writes beside its backup: the best policy, and snapshots."""

import json
import math
from typing import Any

import numpy as np

from sim2real.config import Config
from sim2real.core.files import write_atomically
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import Grounding
from sim2real.learning.export import to_onnx
from sim2real.learning.learner import is_finished
from sim2real.learning.settings import TrainSettings
from sim2real.pipeline import own_task
from sim2real.pipeline.policies import policy_metadata
from sim2real.pipeline.shortcomings import Judge
from sim2real.runs.folder import POLICY_FILE, Backup, BestPolicy, RunFolder
from sim2real.runs.policy import METADATA_KEY, Policy, digest


class Outputs:
    def __init__(self, config: Config, grounding: Grounding | None, folder: RunFolder) -> None:
        self._config = config
        self._grounding = grounding
        self._folder = folder
        self._judge = Judge(config, grounding)
        self._exported: tuple[int, str, list[str]] | None = None

    def write(self, backup: Backup) -> None:
        """Export the best policy and any snapshot, after an epoch."""
        epoch = len(backup["rows"])
        wanted = self._config.train.snapshots
        state = backup["learner"]
        if state["best"]:
            if is_finished(state["steps"], state["best"], self._config.train):
                self._trace_the_best(backup)
            self.export_best(backup)
        if wanted == "last":
            self._snapshot("last", backup)
        elif wanted == "all" or (isinstance(wanted, int) and epoch % wanted == 0):
            self._snapshot(f"epoch-{epoch}", backup)

    def export_best(self, backup: Backup) -> list[str]:
        """Write the best policy's file, if it has changed.

        Gives its shortcomings, which the file carries too.
        """
        state = backup["learner"]
        shortcomings = self._judge.shortcomings(backup)
        latest = state["best"]["steps"], state["best"]["phase"], shortcomings
        if latest != self._exported:
            self._export(state["best"]["policy"], backup, self._folder, is_the_best=True)
            self._exported = latest
        return shortcomings

    def _trace_the_best(self, backup: Backup) -> None:
        """Trace the task anew, in the states that the kept policy comes to. Only those hold its successes."""
        if own_task.TRACE not in backup:
            return
        self.export_best(backup)
        trace = own_task.trace_of(
            self._config, self._grounding, Policy(self._folder.path / POLICY_FILE).player
        )
        assert trace
        backup["task_trace"] = trace
        self._exported = None

    def _snapshot(self, name: str, backup: Backup) -> None:
        """A training folder of its own, whose policy is this epoch's and not the best."""
        folder = RunFolder(self._folder.path / "snapshots" / name)
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.write_config(self._config.to_yaml())
        if self._grounding:
            self._grounding.save(folder.path)
        folder.save_backup(backup)
        state = backup["learner"]
        is_the_best = bool(state["best"]) and state["best"]["steps"] == state["steps"]
        self._export(state["policy"], backup, folder, is_the_best)

    def _export(self, weights: Checkpoint, backup: Backup, folder: RunFolder, is_the_best: bool) -> None:
        """Write a policy's file. Only the best has been evaluated, and so has costs and shortcomings."""
        state = backup["learner"]
        embodiment = embodiment_of(self._config)
        shortcomings = self._judge.shortcomings(backup) if is_the_best else []
        metadata = policy_metadata(self._config) | {"agents": state["spaces"]["codecs"]}
        metadata |= embodiment.runtime_metadata()
        metadata |= {"digest": digest(weights), "warnings": shortcomings}
        metadata |= {"costs": _costs_of(state["best"], self._config.train) if is_the_best else []}
        metadata |= {"grounding": self._grounding and self._grounding.identity}
        metadata |= {"findings": self._grounding.findings if self._grounding else []}
        if own_task.TRACE in backup:
            metadata[own_task.TRACE] = backup["task_trace"]
        grounding = self._grounding
        if grounding:
            metadata |= embodiment.grounder.measured(grounding)
            metadata |= {"verdict": grounding.verdict, "warnings": grounding.warnings + shortcomings}
        bounds = embodiment.command_bounds()
        commands = None if bounds is None else np.array([*metadata["command_range"], *bounds])
        described = embodiment.onnx_properties() | {METADATA_KEY: json.dumps(metadata)}
        graph = to_onnx(weights, Spaces(**state["spaces"]), self._config.train, commands, described)
        write_atomically(folder.path / POLICY_FILE, graph)


def _costs_of(best: BestPolicy, train: TrainSettings) -> list[dict[str, Any]]:
    """Each cost of its evaluation that has a limit, as the fields of a `MeasuredCost`."""
    episodes = train.evaluation_episodes
    costs: list[dict[str, Any]] = [
        {"name": name, "mean": mean, "limit": train.limits[name], "episodes": episodes}
        for name, mean in best.get("named_costs", {}).items()
    ]
    if train.cost_limit is not None:
        costs.append({"mean": best["cost"], "limit": train.cost_limit, "episodes": episodes})
        if "cost_deviation" in best and episodes > 1:
            costs[-1]["standard_error"] = best["cost_deviation"] / math.sqrt(episodes - 1)
    return costs
