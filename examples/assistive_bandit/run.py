"""Train an assistant with one kind of person, and try it with every kind."""

from pathlib import Path
from typing import Any

import typer
from matplotlib.figure import Figure

import sim2real

from games import Games
from people import PEOPLE


def train_assistant(out: Path, overrides: dict[str, Any]) -> Any:
    sim2real.train(sim2real.load_config(Path(__file__).with_name("assistant.yaml"), overrides), out)
    return sim2real.load_policy(out)


def main(
    out: Path, person: str = "epsilon-greedy", penalty: float = 0.0, steps: int = 3_000_000, seed: int = 0
) -> None:
    """Train with PERSON in the folder OUT, and write rounds.png there."""
    if person not in PEOPLE:
        raise typer.BadParameter(f"--person is one of {', '.join(PEOPLE)}")
    options = {"person": person, "override_penalty": penalty}
    assistant = train_assistant(out, {"env_options": options, "train.steps": steps, "seed": seed})
    alone = {name: Games.play(name) for name in PEOPLE}
    helped = {name: Games.play(name, assistant) for name in PEOPLE}

    print(f"{'Wins in a game':<22}{'alone':<16}{'helped':<16}overridden")
    for name, games in helped.items():
        wins = ("{:.2f} ± {:.2f}".format(*kind[name].wins()) for kind in (alone, helped))
        print("{:<22}{:<16}{:<16}{:.0%}".format(name, *wins, (games.pulled != games.chosen).mean()))
    for game in range(3):
        print(f"\n{helped[person].transcript(game)}")
    plot(alone, helped).savefig(out / "rounds.png", dpi=120)
    print(f"\nWrote {out / 'rounds.png'}")


def plot(alone: dict[str, Games], helped: dict[str, Games]) -> Figure:
    figure = Figure((12, 5.5), layout="constrained")
    panels = figure.subplots(2, len(PEOPLE), sharex=True, sharey="row")
    for (above, below), name in zip(panels.T, PEOPLE, strict=True):
        for label, games, arms in (
            ("person, alone", alone[name], alone[name].chosen),
            ("person, helped", helped[name], helped[name].chosen),
            ("assistant", helped[name], helped[name].pulled),
        ):
            above.plot(games.accuracy(arms), label=label)
            below.plot(games.information(arms))
        above.set_title(name)
        below.set_xlabel("round")
    panels[0, 0].set_ylabel("chooses the best arm")
    panels[1, 0].set_ylabel("information about it (bits)")
    panels[0, 0].legend()
    return figure


if __name__ == "__main__":
    typer.run(main)
