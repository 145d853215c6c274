"""GRU and LSTM, over samples that lie in order of time."""

import torch
from torch import Tensor, nn

from sim2real.learning.settings import NetworkSettings


class Recurrent(nn.Module):
    """The state's first `settings.memory` columns are its output. An LSTM's cell comes after them."""

    def __init__(self, inputs: int, settings: NetworkSettings) -> None:
        super().__init__()
        self._lstm, self._width = settings.kind == "lstm", settings.memory
        self.state_size = self._width * (2 if self._lstm else 1)
        gates = self._width * (4 if self._lstm else 3)
        self.from_input, self.from_state = nn.Linear(inputs, gates), nn.Linear(self._width, gates)
        norm = nn.LayerNorm if settings.layer_norm else nn.Identity
        self.input_norm, self.state_norm = norm(gates), norm(gates)

    def forward(self, x: Tensor, stored: Tensor, follows: Tensor | None) -> Tensor:
        """The state after each sample.

        A sample that `follows` the one before goes on from that one's new state, and passes gradients
        back to it. Any other begins from the state that was `stored` with it.
        """
        drive = self.input_norm(self.from_input(x))
        if follows is None:
            return self._step(drive, stored)
        (firsts,), sequence = torch.nonzero(~follows, as_tuple=True), (~follows).cumsum(0) - 1
        age = torch.arange(len(x), device=x.device) - firsts[sequence]
        padded = drive.new_zeros(int(age.max()) + 1, len(firsts), drive.shape[1])
        padded[age, sequence] = drive
        states = [stored[firsts]]
        for drives in padded.unbind():
            states.append(self._step(drives, states[-1]))
        return torch.stack(states[1:])[age, sequence]

    def _step(self, drive: Tensor, state: Tensor) -> Tensor:
        if self._lstm:
            output, cell = state.split(self._width, dim=1)
            gates = drive + self.state_norm(self.from_state(output))
            write, keep, candidate, show = gates.split(self._width, dim=1)
            cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
            return torch.cat([show.sigmoid() * cell.tanh(), cell], dim=1)
        gates_in, candidate_in = drive.split([2 * self._width, self._width], dim=1)
        gates, recalled = self.state_norm(self.from_state(state)).split([2 * self._width, self._width], dim=1)
        recall, keep = (gates_in + gates).sigmoid().split(self._width, dim=1)
        candidate = (candidate_in + recall * recalled).tanh()
        return candidate + keep * (state - candidate)
