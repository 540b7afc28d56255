import io
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.patches import Rectangle

import rlcli
from helpers import INVENTORY, cli, environment, mdp, write
from rlcli.views.figures import drawing


def test_the_strategy_chart_shows_the_policy_its_mistakes_and_its_blanks():
    result = rlcli.run(rlcli.McEs(episodes=400, seed=0))
    soft, hard = result.figures()["policy"].axes
    assert [label.get_text() for label in hard.get_xticklabels()] == ["A", *map(str, range(2, 11))]
    assert [axes.get_yticklabels()[0].get_text() for axes in (soft, hard)] == ["12", "4"]
    colours = {"stick": to_rgb("#0072B2"), "hit": to_rgb("#F5C55C"), "": (1, 1, 1)}
    drawn = [hard.collections[0].get_array(), soft.collections[0].get_array()[8:]]
    assert np.allclose(
        np.concatenate(drawn).reshape(-1, 3),
        [colours[name] for name in result.policy["action_name"]],
    )
    marks = [
        patch for axes in (soft, hard) for patch in axes.patches if isinstance(patch, Rectangle)
    ]
    assert len(marks) == (result.tables["mistakes"]["action_name"] != "").sum() > 0


def test_labels_that_matplotlib_would_drop_or_parse_are_shown():
    agents = ["ucb:name=_hidden", "gradient:name=$\\oops$"]
    legend = rlcli.run(rlcli.Bandit(agent=agents, steps=5, runs=2)).figures()["reward"].legends[0]
    assert [text.get_text() for text in legend.get_texts()] == ["_hidden", "$\\oops$"]


@pytest.mark.parametrize(
    "settings",
    [
        rlcli.Bandit(steps=1, runs=1, arms="bernoulli:0,0", agent=["kl-ucb"]),
        rlcli.OffPolicy(target_policy="uniform", episodes=1, runs=2, seed=0),
        rlcli.OffPolicy(env="FrozenLake8x8-v1", max_steps=1, episodes=1),
        rlcli.McPredict(env="CliffWalking-v1", episodes=1),
        rlcli.McPredict(env="Racetrack", episodes=1),
        rlcli.Td(env="Racetrack", episodes=1),
        rlcli.OnPolicy(env="Taxi-v4", episodes=1),
        rlcli.Td(env="Gridworld", max_steps=1, episodes=1),
        rlcli.OffPolicy(env="Gridworld", max_steps=1, episodes=1),
        rlcli.Solve(env="Taxi-v4", iterations=0),
        rlcli.McPredict(env=INVENTORY, episodes=1),
        rlcli.OffPolicy(env="toy_envs:Corridor-v0", max_steps=1, episodes=1),
    ],
    ids=lambda settings: f"{settings.command}-{str(getattr(settings, 'env', ''))[-14:]}",
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_the_emptiest_results_still_draw(settings):
    rlcli.run(settings.model_copy(update={"plots": False, "seed": 0}), out="run")
    loaded = rlcli.load("run")
    images = [drawing.render(loaded, name, "png") for name in drawing.names(loaded)]
    assert len(images) >= 3
    assert all(len(image) > 5000 for image in images)


def test_a_checked_table_is_drawn_against_the_exact_one():
    file = write("q.csv", "state,action,value\nstock 0,order 1,70")
    drawn = rlcli.run(rlcli.Check(env=INVENTORY, file=file, policy="uniform")).figures()["values"]
    assert np.nanmax(drawn.axes[0].lines[0].get_ydata().astype(float)) == 70


LAKE = rlcli.Solve(env="FrozenLake-v1")
ODD_STYLE = {
    "image.origin": "lower",
    "axes.formatter.use_mathtext": True,
    "xtick.labelsize": 30,
    "xtick.top": True,
    "savefig.dpi": 20,
    "savefig.facecolor": "black",
    "font.family": "serif",
}


@pytest.mark.parametrize("settings", [LAKE, rlcli.Bandit(steps=9, runs=2, agent="ucb")])
def test_a_users_style_reaches_no_figure_however_it_is_saved(settings):
    def pixels():
        saved, figure = io.BytesIO(), next(iter(result.figures().values()))
        figure.savefig(saved, format="raw")
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return hash(saved.getvalue()), hash(bytes(canvas.buffer_rgba()))

    result = rlcli.run(settings)
    usual = pixels()
    with matplotlib.rc_context(ODD_STYLE):
        assert pixels() == usual
        assert matplotlib.rcParams["image.origin"] == "lower"


def test_a_notebooks_backend_and_a_matplotlibrc_change_no_file():
    rlcli.run(LAKE, out="usual")
    write("matplotlibrc", "".join(f"{key}: {value}\n" for key, value in ODD_STYLE.items()))
    backend = "inline_from_another_environment"  # matplotlib refuses a name that it cannot find
    cli("solve", "--env", "FrozenLake-v1", "--out", "run", MPLBACKEND=backend)
    assert Path("run/policy.png").read_bytes() == Path("usual/policy.png").read_bytes()


def test_a_scripts_own_backend_is_kept():
    code = "import rlcli.views.figures, matplotlib; print(matplotlib.get_backend())"
    shown = subprocess.check_output([sys.executable, "-c", code], env=environment(MPLBACKEND="pdf"))
    assert shown.strip() == b"pdf"


@pytest.mark.parametrize("error", [RuntimeError("no font"), MemoryError("no font")])
def test_a_figure_that_fails_costs_nothing_else(error, monkeypatch, caplog):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("matplotlib.axes.Axes.quiver", fail)
    assert len(rlcli.run(LAKE, out="run").undrawn) == 1
    assert len(rlcli.load("run").values["value"]) == 16
    assert [path.name for path in Path("run").glob("*.png")] == ["values.png"]
    assert "policy.png" in caplog.text
    assert "no font" in caplog.text


def test_control_characters_in_labels_leave_each_svg_well_formed():
    labels = ["a\x1b[31m", "b\x07\rc", "d\uffff"]
    env = mdp([(label, label, "end", 1, 1) for label in labels[:2]], labels[0])
    svg = rlcli.Solve(env=env, plot_format="svg")
    sweep = rlcli.Sweep([rlcli.Variant(label, svg) for label in labels], variant_plots=True)
    assert not rlcli.run(sweep, out="run").summary["failed"]
    assert len([ElementTree.parse(path) for path in Path("run").rglob("*.svg")]) == 7
    assert rlcli.load("run").tables["comparison"]["variant"].tolist() == labels
    assert rlcli.load(min(Path("run").glob("001*"))).values["state"].tolist() == labels[:2]
    assert [name for name, _ in rlcli.read_config("run/config.yaml").variants] == labels
