"""Checkpoints: an object's changing attributes, as plain data and NumPy arrays."""

import copy
from typing import Any, ClassVar

import numpy as np

Checkpoint = dict[str, Any]


class Stateful:
    """Saves and restores the attributes named in `saved`.

    One that an older checkpoint lacks keeps the value that the object was made with. So does a field
    of a named tuple.
    """

    saved: ClassVar[tuple[str, ...]] = ()
    stored_as: ClassVar[dict[str, str]] = {}
    """An attribute's name in checkpoints, where that differs. A stored name never changes."""

    def checkpoint(self) -> Checkpoint:
        """A copy of the state. From here on, this object and a restored one behave identically.

        To keep that promise an object may drop what it cannot save, such as a contact cache. So
        repeatable runs take their checkpoints at repeatable moments.
        """
        return {self.stored_as.get(name, name): to_plain(getattr(self, name)) for name in self.saved}

    def restore(self, checkpoint: Checkpoint) -> None:
        for name in self.saved:
            stored = self.stored_as.get(name, name)
            if stored in checkpoint:
                setattr(self, name, _revive(checkpoint[stored], like=getattr(self, name)))


def to_plain(value: Any) -> Any:
    """A deep copy that holds only built-in types and NumPy arrays."""
    if isinstance(value, Stateful):
        return value.checkpoint()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if hasattr(value, "state_dict"):  # a torch module or optimiser
        return to_plain(value.state_dict())
    if hasattr(value, "detach"):  # a torch tensor
        return value.detach().cpu().numpy().copy()
    if hasattr(value, "_asdict"):
        return to_plain(value._asdict())
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_plain(item) for item in value]
    return copy.copy(value)


def _revive(plain: Any, like: Any) -> Any:
    if isinstance(like, Stateful):
        like.restore(plain)
    elif isinstance(like, np.random.Generator):
        like.bit_generator.state = plain
    elif hasattr(like, "load_state_dict"):
        like.load_state_dict(to_tensors(plain))
    elif hasattr(like, "new_tensor"):
        return like.new_tensor(plain)
    elif hasattr(like, "_asdict"):
        return like._replace(**{name: _revive(part, getattr(like, name)) for name, part in plain.items()})
    else:
        return copy.deepcopy(plain)
    return like


def to_tensors(plain: Any) -> Any:
    """A state dict as torch takes it, from `to_plain`'s copy of one."""
    import torch

    if isinstance(plain, dict):
        return {key: to_tensors(item) for key, item in plain.items()}
    return torch.tensor(plain) if isinstance(plain, np.ndarray) else plain
