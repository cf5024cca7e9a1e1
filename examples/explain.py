"""Explain a clustering of the olive oils: an HTML report, and the pictures of the manual."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from pdfclust import (
    KDE,
    PDFCluster,
    density_silhouette,
    diagnostics,
    fit_loglinear,
    frequency_table,
    plot,
)
from pdfclust.datasets import load_olive_oil, olive_oil_components


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("explained"), metavar="FOLDER")
    folder = parser.parse_args().output
    folder.mkdir(parents=True, exist_ok=True)

    X = pd.DataFrame(olive_oil_components()).rename(columns=lambda j: f"PC{j + 1}")
    model = PDFCluster(n_clusters=3).fit(X)
    print(diagnostics.summary(model).join(diagnostics.stability(model, X).clusters).round(2))

    oils = load_olive_oil()
    acids = oils.frame[oils.feature_names]
    of_acids = PDFCluster().fit(acids)
    page = plot.report(of_acids, acids, describe=oils.frame["region"])
    (folder / "report.html").write_text(page, encoding="utf-8")

    figure, axes = plt.subplots(1, 2, figsize=(12, 4.8), layout="constrained")
    plot.cluster_map(of_acids, acids, ax=axes[0])
    plot.valleys(of_acids, ax=axes[1])
    figure.savefig(folder / "diagnostics-valleys.png", dpi=80)

    figure, axes = plt.subplots(2, 2, figsize=(9, 6), layout="constrained")
    plot.tree(model, ax=axes[0, 0]).set_title("tree")
    plot.mode_function(model, ax=axes[0, 1]).set_title("mode_function")
    plot.mode_strengths(model, ax=axes[1, 0]).set_title("mode_strengths")
    firmness = density_silhouette(X, model.labels_)
    plot.silhouette(firmness, model.labels_, ax=axes[1, 1]).set_title("silhouette")
    figure.savefig(folder / "diagnostics-clusters.png", dpi=80)

    shown = ["PC1", "PC2", "PC4"]
    figure, axes = plt.subplots(1, 3, figsize=(12, 4.2), layout="constrained")
    plot.pairs(model, X, columns=shown, ax=axes[0]).set_title("pairs")
    plot.density(KDE().fit(X), columns=shown, ax=axes[1]).set_title("density")
    plot.cells(fit_loglinear(frequency_table(X[shown])), ax=axes[2]).set_title("cells")
    figure.savefig(folder / "diagnostics-rows.png", dpi=80)
    print(f"Saved the report and three pictures in {folder}")


if __name__ == "__main__":
    main()
