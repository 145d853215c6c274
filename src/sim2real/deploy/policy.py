"""An exported policy, run by ONNX Runtime."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from sim2real.core.errors import InputError
from sim2real.core.files import Format

POLICY = Format("policy", 1)
METADATA_KEY = "sim2real"


class Policy:
    """Acts deterministically. `metadata` tells what it was trained for."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(f"{path} is not a readable ONNX file: {error}") from error
        stored = self._session.get_modelmeta().custom_metadata_map
        self.metadata: dict[str, Any] = json.loads(stored.get(METADATA_KEY, "null"))
        POLICY.check(self.metadata, path)
        self._size = self._session.get_inputs()[0].shape[1]

    def reset(self) -> None:
        """Call at the start of each episode."""

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The action for one observation, or a row of actions for each row of observations."""
        observation = np.asarray(observation, dtype=np.float32)
        if observation.ndim not in (1, 2) or observation.shape[-1] != self._size:
            raise InputError(
                f"the policy takes observations of {self._size} numbers, not of shape {observation.shape}"
            )
        actions: np.ndarray = self._session.run(["action"], {"observation": np.atleast_2d(observation)})[0]
        return actions if observation.ndim == 2 else actions[0]
