"""`diagnose`: why a run went badly, from its log."""

from sim2real.core.files import as_path
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.findings import Diagnosis, fails_in_simulation
from sim2real.logs import deployments
from sim2real.logs.marker import is_ours
from sim2real.pipeline import stored_forecast
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.forecasting import is_over_the_limit
from sim2real.pipeline.policies import open_trained

_FORESEEN = (
    "Its forecast is over the cost limit, so it needs no mistake to fail on this robot. "
    "Train on from it, on its grounding (`train --start-from`)."
)


def diagnose(folder: StrPath, log: StrPath | None = None, overrides: Overrides = None) -> Diagnosis:
    """Test each usual cause of a failure against the `log` of a run of the policy in `folder`.

    The log is from `deploy`, and by default its newest; or from a runner of your own. Gives `findings`,
    likeliest first, each with a `kind`, its `joints` and a `sentence`. A sound run has none.
    """
    trained = open_trained(folder, overrides)
    path = deployments.newest_log(trained.folder) if log is None else as_path(log)
    diagnosis = embodiment_of(trained.config).importer.diagnosis(trained.policy, path, trained.grounding)
    known = trained.policy.metadata["findings"]
    if is_ours(path) and fails_in_simulation(known):
        diagnosis["findings"].insert(0, known[0])  # of its import, whose layout `deploy` ran
    is_foreseen = is_over_the_limit(stored_forecast.load(trained), trained.config.train.cost_limit)
    if is_foreseen and not diagnosis["findings"]:
        diagnosis["run"] += f" {_FORESEEN}"
    return diagnosis
