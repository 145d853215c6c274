"""Trust region policy optimisation (Schulman et al., 2015)."""

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import TrainingStatus
from sim2real.learning.algorithms.on_policy import OnPolicy, Samples, standardised
from sim2real.learning.optimiser import flattened
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Measures
from sim2real.learning.trust_region import TrustRegion


class Trpo(OnPolicy):
    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.weights = flattened(self.policy)

    def update_policy(self, samples: Samples, status: TrainingStatus, random: DeviceArrays) -> Measures:
        max_kl = self.settings.trust_region.max_kl
        samples = samples._replace(advantages=standardised(samples.advantages[:, :1]))
        samples, region, (before,) = self.linearise(samples)
        gradient = region.gradient(before)
        direction = region.natural(gradient)
        # To second order, a step x has a KL of x·Hx / 2. This one's is `max_kl`.
        step = direction * (2 * max_kl / (gradient @ direction + 1e-12)).sqrt()

        def acceptable() -> bool:
            (gain,), kl = self.surrogates(samples)
            return bool(kl <= max_kl and gain > before)

        share = region.search(step, acceptable)
        return self.report(samples, gradient, share)

    def linearise(self, samples: Samples) -> tuple[Samples, TrustRegion, Tensor]:
        """The samples with torch's own outputs, the region around the policy, and the surrogates there."""
        with torch.no_grad():
            samples = samples._replace(output=self.policy(samples.network_input))
        gains, kl = self.surrogates(samples)
        region = TrustRegion(self.policy, self.weights, kl, self.settings.trust_region)
        return samples, region, gains

    def surrogates(self, samples: Samples) -> tuple[Tensor, Tensor]:
        """Each signal's mean advantage under the policy as it is now, and its KL from the one that acted."""
        output = self.policy(samples.network_input)
        log_probability = self.head.log_probability(output, samples.action)
        old_log_probability = self.head.log_probability(samples.output, samples.action)
        ratio = (log_probability - old_log_probability).exp()
        gains = ratio @ samples.advantages / len(output)
        bonus = self.settings.entropy_bonus * self.head.entropy(output).mean()
        gains = torch.cat([gains[:1] + bonus, gains[1:]])  # the bonus is a reward, and no cost
        return gains, self.head.kl(samples.output, output).mean()

    @torch.no_grad()
    def report(self, samples: Samples, gradient: Tensor, share: float) -> Measures:
        gains, kl = self.surrogates(samples)
        return {"policy_gradient": gradient.norm(), "policy_loss": -gains[0], "kl": kl, "step_share": share}
