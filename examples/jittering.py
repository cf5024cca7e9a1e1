"""The ideas of figures 1 to 4 of Nagler's paper on continuous convolution, in one picture.

python examples/jittering.py [--output jittering.png] [--tiny]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from pdfclust import KDE, JitteredDensity, LocalLinearRegressor, jitter
from pdfclust.mixed import noise_distribution

LAW, LEVELS = stats.binom(4, 0.3), np.arange(5)
BLUE, ORANGE = "#0072B2", "#D55E00"
DOTS = {"s": 6, "color": "0.6", "linewidths": 0}


def true_mean(z: np.ndarray) -> np.ndarray:
    return 1 + z * (5 - z) / 2


def draw_convolution(noise_ax: Axes, sum_ax: Axes, rows: np.ndarray, theta: float) -> None:
    """The noise, and the density of Z plus noise, which meets Z's probabilities at the integers."""
    noise, x, z = noise_distribution(theta), np.linspace(-1, 1, 800), np.linspace(-1, 5, 1200)
    noise_ax.plot(x, noise.pdf(x), color=BLUE)
    noise_ax.set(title=f"Noise density, theta = {theta:g}", xlabel="E")
    sum_ax.plot(z, noise.pdf(z[:, None] - LEVELS) @ LAW.pmf(LEVELS), color=BLUE, label="Z + E")
    sum_ax.plot(LEVELS, LAW.pmf(LEVELS), "ko", label="P(Z = z)")
    fitted = JitteredDensity(KDE("cv"), [0], theta).fit(rows[:, :1])
    masses = np.exp(fitted.score_samples(LEVELS[:, None]))
    sum_ax.plot(LEVELS, masses, "x", color=ORANGE, markersize=9, label="JitteredDensity")
    sum_ax.set(title="Binomial(4, 0.3) plus that noise", xlabel="z")
    sum_ax.legend(frameon=False, fontsize="small")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--output", type=Path, default=Path("jittering.png"))
    parser.add_argument("--tiny", action="store_true", help="100 rows in place of 1000")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    z = LAW.rvs(100 if arguments.tiny else 1000, random_state=rng)
    rows = np.c_[z, rng.gamma(8, true_mean(z) / 8)]
    jittered = jitter(rows, discrete_features=[0])

    figure = Figure(figsize=(12, 6), layout="constrained")
    axes = figure.subplots(2, 4)
    axes[0, 0].scatter(*rows.T, **DOTS)
    axes[0, 0].set(title="A count Z and a measurement X", xlabel="Z", ylabel="X")
    axes[1, 0].scatter(*jittered.T, **DOTS)
    axes[1, 0].set(title="Jittered: now continuous", xlabel="Z + E", ylabel="X")
    for row, theta in enumerate((0.0, 0.3)):
        draw_convolution(axes[row, 1], axes[row, 2], rows, theta)

    model = LocalLinearRegressor(discrete_features=[0], n_jitters=5).fit(rows[:, :1], rows[:, 1])
    before, after, fine = axes[0, 3], axes[1, 3], np.linspace(-0.49, 4.49, 500)
    before.scatter(*rows.T, **DOTS)
    before.plot(LEVELS, true_mean(LEVELS), "ko", label="True mean")
    before.set(title="The mean of X given Z", xlabel="Z")
    after.scatter(*jittered.T, **DOTS)
    after.plot(fine, true_mean(np.rint(fine)), "k", label="True mean")
    after.plot(LEVELS, model.predict(LEVELS[:, None]), "X", color=ORANGE, label="Local linear")
    after.set(title="Jittering keeps it at the integers", xlabel="Z + E")
    for ax in (before, after):
        ax.legend(frameon=False, fontsize="small", loc="upper left")
    figure.savefig(arguments.output, dpi=95)
    print(f"Saved {arguments.output}")


if __name__ == "__main__":
    main()
