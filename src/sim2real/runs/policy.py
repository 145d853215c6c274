"""An exported policy, run by ONNX Runtime."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.core import migrations
from sim2real.core.errors import InputError
from sim2real.core.files import Format
from sim2real.core.playing import Player
from sim2real.core.spaces import Codec, Spaces
from sim2real.runs.foreign import ForeignSession

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads this when it is imported
import onnxruntime

POLICY = Format("policy", 1)
METADATA_KEY = "sim2real"
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"  # some exporters keep them apart


class Policy:
    """Acts deterministically. `metadata` tells what it was trained for."""

    def __init__(self, path: Path, described: Callable[[], dict[str, Any]] | None = None) -> None:
        """`described` gives the metadata of a file that another tool wrote."""
        self.path = path
        graph = path.read_bytes()
        try:
            self._session = session_of(graph, path.absolute().parent)
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(f"{path} is not a readable ONNX file: {error}") from error
        stored = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        self.metadata: dict[str, Any]
        if stored:
            self.metadata = json.loads(stored)
        elif described:
            self.metadata = described()
        else:
            raise InputError(
                f"{path} is not a sim2real policy. `import` makes it one, or `evaluate` and `deploy` take it "
                "with --config"
            )
        POLICY.check(self.metadata, path)
        self.metadata = migrations.policy(self.metadata)
        self._agents = {name: Codec(**codec) for name, codec in self.metadata["agents"].items()}
        together = len(self._agents) if self.metadata["control"] == "centralized" else 1
        if not stored:
            self._session = ForeignSession(self._session, path, list(self._agents.values()), together)
        self._sizes = {node.name: node.shape[1] for node in self._session.get_inputs()}
        self._row_size = self._sizes["observation"] // together
        self._memory: np.ndarray | None = None

    def reset(self) -> None:
        """Call at the start of each episode."""
        self._memory = None

    def act(self, observation: Any) -> Any:
        """The action for an observation, both as the environment has them.

        A team's are dicts by agent. Where observations are flat, rows of them give a row of actions each.
        """
        (name, codec), *others = self._agents.items()
        try:
            if others and isinstance(observation, Mapping):
                return self._act_as(observation)
            if others:  # side by side, as `make` gives a centralized team's
                actions = self._act_on_rows(_rows(observation, self._sizes["observation"]))
                return actions.reshape(*np.shape(observation)[:-1], -1)
            if codec.is_flat and np.ndim(observation) == 2:
                return codec.decode(self._act_on_rows(_rows(observation, self._row_size)))
            return self._act_as({name: observation})[name]
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(f"the observation is not one that this policy takes: {error}") from error

    @property
    def has_memory(self) -> bool:
        return "memory" in self._sizes

    @property
    def player(self) -> Player:
        """The policy as a player of a batch's rows, one for each agent."""
        return Player(self._act_on_rows, self._forget)

    def check_spaces(self, spaces: Spaces) -> None:
        if spaces.codecs != self._agents:
            raise InputError("the policy was trained for other agents, or other observations or actions")

    def _forget(self, rows: np.ndarray) -> None:
        if rows.all():
            self.reset()
        elif self._memory is not None and len(self._memory) == len(rows):  # a joint memory stays
            self._memory[rows] = 0

    def _act_as(self, observations: Mapping[Any, Any]) -> dict[Any, Any]:
        rows = np.zeros((len(self._agents), self._row_size), np.float32)
        names = list(self._agents)
        codecs = list(self._agents.values())
        playing = {agent: names.index(str(agent)) for agent in observations}
        for agent, row in playing.items():
            codecs[row].encode(observations[agent], rows[row])
        actions = self._act_on_rows(rows)
        self._forget(~np.isin(range(len(rows)), list(playing.values())))
        return {agent: codecs[row].decode(actions[row]) for agent, row in playing.items()}

    def _act_on_rows(self, rows: np.ndarray) -> np.ndarray:
        inputs = {"observation": np.asarray(rows, np.float32).reshape(-1, self._sizes["observation"])}
        if not self.has_memory:
            (actions,) = self._session.run(["action"], inputs)
            return actions.reshape(len(rows), -1)
        if self._memory is None:
            self._memory = np.zeros((len(inputs["observation"]), self._sizes["memory"]), np.float32)
        if len(self._memory) != len(inputs["observation"]):
            raise InputError("this policy remembers each row, so call reset() before changing their number")
        actions, self._memory = self._session.run(
            ["action", "next_memory"], inputs | {"memory": self._memory}
        )
        return actions.reshape(len(rows), -1)


def session_of(graph: bytes, folder: Path | None = None) -> Any:
    """Load an ONNX graph, to run on one thread. `folder` holds any weights that it keeps apart."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # its errors are raised as well
    if folder:
        options.add_session_config_entry(_WEIGHTS_FOLDER, os.fsencode(folder))
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def digest(weights: Mapping[str, np.ndarray]) -> str:
    """A hash of a policy's weights, which tells policies apart whatever else their files say."""
    return hashlib.sha256(b"".join(weights[name].tobytes() for name in sorted(weights))).hexdigest()[:16]


def _rows(observation: Any, size: int) -> np.ndarray:
    if np.shape(observation)[-1] != size:
        raise ValueError(f"its rows have {np.shape(observation)[-1]} numbers, not {size}")
    return np.reshape(observation, (-1, size))
