"""GRU and LSTM, over samples that lie in order of time."""

import torch
from torch import Tensor, nn

from sim2real.learning.settings import NetworkSettings


class Recurrent(nn.Module):
    """torch's GRU or LSTM cell. The state is the output, and for an LSTM then the cell state."""

    def __init__(self, inputs: int, settings: NetworkSettings) -> None:
        super().__init__()
        self._lstm = settings.kind == "lstm"
        self._width = settings.memory
        self._truncation = settings.truncation
        self.state_size = self._width * (2 if self._lstm else 1)
        gates = self._width * (4 if self._lstm else 3)
        # Not an `nn.GRUCell`'s weights: backups hold these by name, and Adam's moments in their order.
        self.from_input = nn.Linear(inputs, gates)
        self.from_state = nn.Linear(self._width, gates)

    def forward(self, x: Tensor, stored: Tensor, follows: Tensor | None) -> Tensor:
        """The state after each sample.

        A sample that `follows` the one before goes on from that one's new state, and passes gradients
        back to it. Any other begins from the state that was `stored` with it, and so does the first of
        every `truncation` samples.
        """
        if follows is None:
            return self._step(x, stored)

        # Lay the stretches between cuts side by side, so that one step of the cell serves them all.
        # Step by step, since `nn.LSTM` gives only the last cell state, and DQN needs every one.
        states = [stored[:: self._truncation]]
        for inputs, start, goes_on in zip(*map(self._by_age, (x, stored, follows[:, None])), strict=True):
            states.append(self._step(inputs, torch.where(goes_on, states[-1], start)))
        return torch.stack(states[1:], dim=1).flatten(0, 1)[: len(x)]

    def _by_age(self, rows: Tensor) -> tuple[Tensor, ...]:
        padded = nn.functional.pad(rows, (0, 0, 0, -len(rows) % self._truncation))
        return padded.unflatten(0, (-1, self._truncation)).unbind(1)

    def _step(self, x: Tensor, state: Tensor) -> Tensor:
        weights = self.from_input.weight, self.from_state.weight, self.from_input.bias, self.from_state.bias
        if self._lstm:
            return torch.cat(torch.lstm_cell(x, state.split(self._width, dim=1), *weights), dim=1)
        return torch.gru_cell(x, state, *weights)


class LayerNormRecurrent(Recurrent):
    """The same cells with layer normalisation (Ba et al., 2016), which torch does not have."""

    def __init__(self, inputs: int, settings: NetworkSettings) -> None:
        super().__init__(inputs, settings)
        self.input_norm = nn.LayerNorm(self.from_input.out_features)
        self.state_norm = nn.LayerNorm(self.from_state.out_features)

    def forward(self, x: Tensor, stored: Tensor, follows: Tensor | None) -> Tensor:
        # The input's share of the gates needs no state, so all steps' are computed at once.
        return super().forward(self.input_norm(self.from_input(x)), stored, follows)

    def _step(self, x: Tensor, state: Tensor) -> Tensor:
        return self._lstm_step(x, state) if self._lstm else self._gru_step(x, state)

    def _lstm_step(self, from_input: Tensor, state: Tensor) -> Tensor:
        hidden, cell = state.split(self._width, dim=1)
        gates = from_input + self.state_norm(self.from_state(hidden))
        input_gate, forget_gate, candidate, output_gate = gates.split(self._width, dim=1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        hidden = output_gate.sigmoid() * cell.tanh()
        return torch.cat([hidden, cell], dim=1)

    def _gru_step(self, from_input: Tensor, state: Tensor) -> Tensor:
        widths = [2 * self._width, self._width]
        input_gates, input_candidate = from_input.split(widths, dim=1)
        state_gates, state_candidate = self.state_norm(self.from_state(state)).split(widths, dim=1)
        reset_gate, update_gate = (input_gates + state_gates).sigmoid().split(self._width, dim=1)
        candidate = (input_candidate + reset_gate * state_candidate).tanh()
        return candidate + update_gate * (state - candidate)
