"""Azzalini's olive oils: the classical estimate beside the one with log-linear cell weights."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster, plot
from pdfclust.datasets import load_olive_oil, olive_oil_components

MODELS = {
    "Classical KDE": (PDFCluster.published(), 0.873),
    "Log-linear weights": (PDFCluster.published(interaction_order=2, solver="glm"), 0.937),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("olive_oil.png"))
    output = parser.parse_args().output
    scores, areas = olive_oil_components(), np.asarray(load_olive_oil().target)
    figure, axes = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
    for (tree_ax, rows_ax), (name, (model, published)) in zip(axes, MODELS.items(), strict=True):
        labels = model.fit_predict(scores)
        ari = adjusted_rand_score(areas, labels)
        table = pd.crosstab(areas, labels, rownames=["area"], colnames=["cluster"])
        print(f"{name}: ARI {ari:.3f} (published: {published})\n{table.loc[pd.unique(areas)]}\n")
        plot.tree(model, ax=tree_ax).set_title(name)
        plot.pairs(model, scores, columns=[0, 1], ax=rows_ax).set_title(f"ARI {ari:.3f}")
    figure.savefig(output, dpi=100)
    print(f"Saved {output}")


if __name__ == "__main__":
    main()
