"""The pendulum's options and episodes, drawn, animated and put under sliders."""

import base64
import io
from typing import Any

import ipywidgets
import numpy as np
from IPython.display import HTML
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from hopt_core.experiments.evaluation import Trajectory, rollout
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.pendulum import OPTION_NAMES, PARAMETER_NAMES, Thresholds
from hopt_core.reporting.style import OPTION_COLOURS, WIDTH
from hopt_core.tasks.pendulum import MAX_TORQUE, TIME_STEP, Pendulum

ANGLES = np.linspace(0, 2 * np.pi, 200, endpoint=False)
ANGLE_TICKS = ([0, np.pi, 2 * np.pi], ["0 (up)", "π", "2π (up)"])
COLOURS = np.array(OPTION_COLOURS)


def plot_torques(policy: AugmentedPolicy) -> Figure:
    """Each option's mean torque over the states."""
    figure, axes = pyplot.subplots(1, 3, figsize=(WIDTH, 2.2), sharey=True)
    angles, velocities = ANGLES[::4], np.linspace(-8, 8, 32)
    for option, ax in enumerate(axes):
        torques = [[_predict(policy, "action", option, (a, v))[0] for a in angles] for v in velocities]
        image = ax.pcolormesh(
            angles, velocities, torques, cmap="RdBu_r", vmin=-MAX_TORQUE, vmax=MAX_TORQUE, rasterized=True
        )
        ax.set(title=OPTION_NAMES[option], xlabel="angle θ (rad)")
        ax.set_xticks(ANGLE_TICKS[0], ["0", "π", "2π"])
    axes[0].set_ylabel("angular velocity (rad/s)")
    figure.colorbar(image, ax=axes, label="mean torque (N m)", extend="both")
    return figure


def plot_terminations(policy: AugmentedPolicy, ax: Any) -> None:
    """β of each option against the angle. Where the axes are shaded, a stop leads to swinging."""
    ax.axvspan(np.pi / 2, 3 * np.pi / 2, color="0.93")
    for option, name in enumerate(OPTION_NAMES):
        stops = [_predict(policy, "termination", option, (angle, 0.0))[1] for angle in ANGLES]
        ax.plot(ANGLES, stops, color=COLOURS[option], label=name)
    ax.set(xlabel="angle θ (rad)", ylabel="stop probability β")
    ax.set_xticks(*ANGLE_TICKS)


def plot_episode(path: Trajectory, ax: Any) -> None:
    """The angle over time, coloured by the option that acts."""
    times, angles = TIME_STEP * np.arange(len(path.options)), np.unwrap(path.states[:-1, 0])
    ax.plot(times, angles, color="0.8", linewidth=0.8, zorder=0)
    ax.scatter(times, angles, s=7, c=COLOURS[path.options], linewidths=0)
    ax.set(xlabel="time (s)", ylabel="angle θ (rad)")
    ax.set_yticks(*ANGLE_TICKS)
    if np.ptp(angles) > 3 * np.pi:  # it spins
        turns = np.unique(np.round(angles / (2 * np.pi))).astype(int)
        turns = turns[:: len(turns) // 6 + 1]
        ax.set_yticks(2 * np.pi * turns, [f"{2 * k}{'π' * bool(k)} (up)".replace("-", "−") for k in turns])


def option_legend(figure: Figure) -> None:
    """Name the options' colours, above the axes."""
    handles = [Line2D([], [], color=colour, linewidth=3) for colour in COLOURS[:3]]
    figure.legend(handles, OPTION_NAMES, loc="outside upper center", ncols=3)


def plot_filmstrip(paths: dict[str, Trajectory], steps: int = 64, every: int = 4) -> Figure:
    """The pendulum at every few steps of each episode, with its pivot on the time axis."""
    figure, axes = pyplot.subplots(
        len(paths), figsize=(WIDTH, 0.8 + 1.15 * len(paths)), sharex=True, squeeze=False
    )
    length = 0.75 * every * TIME_STEP
    for ax, (title, path) in zip(axes.flat, paths.items()):
        for step in range(0, min(steps, len(path.options)), every):
            across, up = length * _rod(path, step)
            ax.plot(
                across + step * TIME_STEP, up, "-o", color=COLOURS[path.options[step]], markevery=[1], ms=5
            )
        ax.axhline(0, color="0.85", linewidth=0.8, zorder=0)
        ax.set(title=title, aspect="equal", ylim=(-1.3 * length, 1.3 * length), yticks=[])
        ax.spines["left"].set_visible(False)
    ax.set_xlabel("time (s)")
    option_legend(figure)
    return figure


def animate(paths: dict[str, Trajectory], every: int = 2) -> HTML:
    """A GIF of the episodes side by side, in real time."""
    figure = Figure(figsize=(2.2 * len(paths), 2.4), dpi=90)
    figure.set_layout_engine("none")
    rods, names = [], []
    for ax, title in zip(figure.subplots(1, len(paths), squeeze=False).flat, paths):
        ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
        ax.set_title(title, y=1)  # a title left to place itself is measured anew in every frame
        ax.set_axis_off()
        rods += ax.plot([], [], "-o", linewidth=3, markersize=12, markevery=[1])
        names.append(ax.text(0, -1.45, "", ha="center"))

    canvas, frames, file = FigureCanvasAgg(figure), [], io.BytesIO()
    for step in range(0, min(len(path.options) for path in paths.values()), every):
        for rod, name, path in zip(rods, names, paths.values()):
            rod.set(data=_rod(path, step), color=COLOURS[path.options[step]])
            name.set_text(OPTION_NAMES[path.options[step]])
        canvas.draw()
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())).quantize(32))
    frames[0].save(
        file, "gif", save_all=True, append_images=frames[1:], duration=1000 * every * TIME_STEP, loop=0
    )
    content = base64.b64encode(file.getvalue()).decode()
    return HTML(f'<img alt="The pendulum, {" and ".join(paths)}" src="data:image/gif;base64,{content}">')


def plot_thresholds(task: Pendulum, policy: AugmentedPolicy, figure: Figure) -> None:
    """A policy's terminations beside an episode under it."""
    left, right = figure.subplots(1, 2)
    plot_terminations(policy, left)
    plot_episode(rollout(task, policy), right)
    option_legend(figure)


class ThresholdSliders(ipywidgets.VBox):
    """`plot_thresholds`, redrawn whenever a threshold's slider is released."""

    def __init__(self, task: Pendulum, policy: AugmentedPolicy) -> None:
        self.task, self.policy, self.picture = task, policy.copy(), ipywidgets.Image(format="png")
        limits = {"min": Thresholds.low, "max": Thresholds.high, "step": 0.05, "continuous_update": False}
        self.sliders = [
            ipywidgets.FloatSlider(value, description=name, **limits)
            for name, value in zip(PARAMETER_NAMES[4:], policy.parameters[4:])
        ]
        for slider in self.sliders:
            slider.observe(self.redraw, "value")
        super().__init__([*self.sliders, self.picture])
        self.picture.layout.max_width = "770px"
        self.redraw()

    def redraw(self, change: Any = None) -> None:
        self.policy.parameters[4:] = [slider.value for slider in self.sliders]
        figure, content = Figure(figsize=(WIDTH, 2.5), layout="constrained"), io.BytesIO()
        plot_thresholds(self.task, self.policy, figure)
        figure.savefig(content, format="png")
        self.picture.value = content.getvalue()

    def __repr__(self) -> str:
        return "Sliders for the four thresholds appear here when the notebook runs."


def _predict(policy: AugmentedPolicy, part: str, option: int, state: tuple[float, float]) -> list[float]:
    return policy.consider(policy.parts[part], option, policy.observe(option, state, 0)).prediction.tolist()


def _rod(path: Trajectory, step: int) -> np.ndarray:
    """[x or y, pivot or bob]."""
    angle = path.states[step, 0]
    return np.array([[0, np.sin(angle)], [0, np.cos(angle)]])
