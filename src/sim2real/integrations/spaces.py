"""From Gymnasium's spaces to rows."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from sim2real.core.errors import InputError
from sim2real.core.spaces import Codec, Part, Spaces


def codec_for(observations: Space[Any], actions: Space[Any]) -> Codec:
    low: Any
    match actions:
        case spaces.Box() if actions.is_bounded():
            low = actions.low
            high = actions.high
        case spaces.Discrete():
            low = actions.start
            high = actions.start + actions.n - 1
        case spaces.MultiDiscrete():
            low = actions.start
            high = actions.start + actions.nvec - 1
        case _:
            raise InputError(f"env: it acts in {actions}; a bounded Box, Discrete or MultiDiscrete is needed")
    return Codec(
        parts=tuple(_parts(observations, ())),
        action_shape=actions.shape or (),
        low=np.ravel(low).tolist(),
        high=np.ravel(high).tolist(),
        discrete=not isinstance(actions, spaces.Box),
        dtype=str(actions.dtype),
    )


def spaces_for(codecs: dict[str, Codec]) -> Spaces:
    """Rows with room for any of the agents."""
    agents = list(codecs.values())
    first, *others = agents
    if any(other.discrete != first.discrete for other in others):
        raise InputError("env: some of its agents act discretely and some continuously")
    columns = range(max(len(agent.low) for agent in agents))
    low = [min(agent.low[i] for agent in agents if i < len(agent.low)) for i in columns]
    high = [max(agent.high[i] for agent in agents if i < len(agent.high)) for i in columns]
    if first.discrete:
        low = [min(low)] * len(low)
        high = [max(high)] * len(high)
    starts = accumulate((part.size for part in first.parts), initial=0)
    pictures = [
        (part.shape, (at,))
        for part, at in zip(first.parts, starts, strict=False)
        if len(part.shape) in (2, 3)
    ]
    alike = all(other.parts == first.parts for other in others)
    picture, picture_starts = pictures[0] if pictures and alike else ((), ())
    return Spaces(
        observation_size=max(sum(part.size for part in agent.parts) for agent in agents),
        low=tuple(low),
        high=tuple(high),
        choices=int(high[0] - low[0]) + 1 if first.discrete else 0,
        picture=picture,
        picture_starts=picture_starts,
        team=len(agents),
        codecs=codecs,
    )


def _parts(space: Space[Any], path: tuple[str | int, ...]) -> Iterator[Part]:
    match space:
        case spaces.Box() | spaces.MultiBinary():
            yield Part(path=path, shape=space.shape)
        case spaces.Discrete():
            yield Part(path=path, choices=tuple(range(space.start, space.start + space.n)))
        case spaces.Dict():
            for key, inner in space.items():
                yield from _parts(inner, (*path, key))
        case spaces.Tuple():
            for index, inner in enumerate(space):
                yield from _parts(inner, (*path, index))
        case spaces.MultiDiscrete():
            for index in range(len(space)):
                yield from _parts(space[index], (*path, index))
        case _:
            raise InputError(f"env: it observes {space}; Box, Discrete, or a Dict or Tuple of them is needed")
