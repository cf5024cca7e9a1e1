"""A model's life: fit, save, score a later batch with a new group in it, refit and match."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pdfclust import PDFCluster, load, match_clusters, save

# The usual basket, visits a month and channel of each kind of customer.
KINDS = {
    "occasional": (20, 1.5, "shop"),
    "regular": (45, 9, "shop"),
    "bulk": (260, 2, "web"),
    "reseller": (900, 22, "phone"),
}


def customers(rng: np.random.Generator, **sizes: int) -> pd.DataFrame:
    basket, visits, channel = zip(*(KINDS[kind] for kind in sizes), strict=True)
    kind = np.arange(len(sizes)).repeat(list(sizes.values()))
    is_loyal = rng.random(len(kind)) < 0.9
    other_channel = rng.choice(["shop", "web"], len(kind))
    return pd.DataFrame(
        {
            "basket": rng.lognormal(np.log(basket)[kind], 0.2),
            "visits": rng.lognormal(np.log(visits)[kind], 0.2),
            "channel": np.where(is_loyal, np.array(channel)[kind], other_channel),
        }
    )


def main() -> None:
    rng = np.random.default_rng(0)
    spring = customers(rng, occasional=2000, regular=1200, bulk=500)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "customers.model"
        save(PDFCluster().fit(spring), path)
        model = load(path)
    print(f"Spring has {model.n_clusters_} clusters.")

    summer = customers(rng, occasional=2000, regular=1200, bulk=500)
    autumn = customers(rng, occasional=900, regular=2000, bulk=600, reseller=200)
    for season, batch in {"Summer": summer, "Autumn": autumn}.items():
        unusual = np.mean(model.outlier_score(batch) > 0.99)
        print(f"{season}: {unusual:.1%} of the rows score over 0.99, where 1% should.")

    refitted = PDFCluster().fit(autumn)
    print(match_clusters(model, refitted, autumn).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
