"""One file for each algorithm, and for what a family of them shares."""

import torch

from sim2real.core.errors import InputError
from sim2real.core.seeds import derive
from sim2real.core.spaces import Spaces
from sim2real.core.threads import torch_threads
from sim2real.learning.algorithms.base import Algorithm, SinglePolicy
from sim2real.learning.algorithms.concurrent import Concurrent
from sim2real.learning.algorithms.cpo import Cpo
from sim2real.learning.algorithms.ddpg import Ddpg
from sim2real.learning.algorithms.dqn import Dqn
from sim2real.learning.algorithms.es import EvolutionStrategies
from sim2real.learning.algorithms.ppo import Ppo
from sim2real.learning.algorithms.ppo_lagrangian import PpoLagrangian
from sim2real.learning.algorithms.sac import Sac
from sim2real.learning.algorithms.trpo import Trpo
from sim2real.learning.algorithms.vpg import Vpg
from sim2real.learning.settings import TrainSettings
from sim2real.learning.traits import AlgorithmName

ALGORITHMS: dict[AlgorithmName, type[SinglePolicy]] = {
    "ppo_lagrangian": PpoLagrangian,
    "ppo": Ppo,
    "cpo": Cpo,
    "trpo": Trpo,
    "vpg": Vpg,
    "sac": Sac,
    "ddpg": Ddpg,
    "dqn": Dqn,
    "es": EvolutionStrategies,
}


def make_algorithm(spaces: Spaces, settings: TrainSettings, device: str, seed: int) -> Algorithm:
    """The settings' algorithm, once for each policy."""
    reason = settings.traits.why_unsupported(spaces)
    if reason:
        raise InputError(f"train.algorithm: {settings.algorithm} {reason}")
    kind = ALGORITHMS[settings.algorithm]
    with torch.random.fork_rng(devices=[]), torch_threads(1):
        torch.manual_seed(derive(seed, "weights"))
        members = [kind(spaces, settings, device) for _ in range(spaces.policies)]
    return members[0] if len(members) == 1 else Concurrent(members)
