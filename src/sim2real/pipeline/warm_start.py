"""Begin a training from what another has learned."""

from contextlib import closing

from sim2real.config import Config, load_config, stored_config
from sim2real.core.errors import InputError
from sim2real.core.state import Checkpoint, to_tensors
from sim2real.learning.learner import Learner
from sim2real.learning.networks.policy import TorchPolicy
from sim2real.learning.settings import TrainSettings
from sim2real.pipeline.fine_tuning import for_fine_tuning, take_weights
from sim2real.pipeline.folders import StrPath, training_folder
from sim2real.pipeline.policies import check_fit, load_policy, with_keys_of
from sim2real.runs.folder import CONFIG_FILE, RunFolder


def starting_from(folder: StrPath, config: Config) -> Config:
    """The config with the layout and the network of a policy that was imported, or fine-tuned from one."""
    policy = load_policy(folder)
    if "imported" in policy.metadata:
        return for_fine_tuning(policy, config)
    if "keys" not in policy.metadata:
        return config
    theirs = load_config(training_folder(folder) / CONFIG_FILE).train
    kept = {"train.network": theirs.network.model_dump(), "train.policy_rate_share": theirs.policy_rate_share}
    return load_config(with_keys_of(policy, config), kept)


def warm_start(folder: StrPath, config: Config, learner: Learner) -> None:
    """Give the learner all that another training learned; or under another algorithm, the policy alone."""
    policy = load_policy(folder)
    check_fit(policy, config)
    if "imported" in policy.metadata:
        assert isinstance(learner.algorithm.policy, TorchPolicy)
        with closing(learner.phase.open()) as env:
            return take_weights(policy, learner.algorithm.policy, env, config.seed)
    backup = RunFolder(training_folder(folder)).load_backup()
    if not backup:
        raise InputError(f"{folder} holds no backup to start from")
    theirs = stored_config(backup["config"]).train
    state = backup["learner"]
    if _shapes(state["policy"]) != _shapes(learner.algorithm.policy.state_dict()):
        raise InputError(
            f"the policy in {folder} has another network, or a head that {config.train.algorithm} cannot use"
        )
    if theirs.network.activation != config.train.network.activation:
        raise InputError(f"the policy in {folder} has another train.network.activation")
    if _parts(theirs) == _parts(config.train):
        learner.algorithm.warm_start(state["algorithm"])
    else:
        learner.algorithm.policy.load_state_dict(to_tensors(state["policy"]))


def _shapes(weights: Checkpoint) -> dict[str, tuple[int, ...]]:
    return {name: tuple(values.shape) for name, values in weights.items()}


def _parts(train: TrainSettings) -> tuple[object, ...]:
    """What decides which networks an algorithm has beside the policy."""
    extra_critic = train.traits.optional_cost_critic and train.cost_limit is not None
    return train.algorithm, train.baseline, extra_critic, *train.limits
