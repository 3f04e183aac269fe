"""Write tuebingen.csv: pysaliency's scores for the cases. Requires the `benchmark` extra."""

from pathlib import Path

import numpy as np
from PIL import Image

np.trapz = np.trapezoid  # noqa: NPY201 - pysaliency 0.2.22 imports it.
from pysaliency import metrics, roc  # noqa: E402

CASES_DIRECTORY = Path(__file__).parent
lines = ["case,nss,sim,cc,kl,auc_judd,auc_shuffled"]
for case in sorted(path.name.split(".")[0] for path in CASES_DIRECTORY.glob("*.prediction.png")):
    predicted, ground_truth = (
        np.asarray(Image.open(CASES_DIRECTORY / f"{case}.{part}.png"), float)
        for part in ("prediction", "density")
    )
    (x, y), (other_x, other_y) = (
        np.loadtxt(CASES_DIRECTORY / f"{case}.{part}.csv", int, delimiter=",", skiprows=1).T
        for part in ("fixations", "others")
    )
    scores = [
        metrics.NSS(predicted, x, y).mean(),
        metrics.SIM(predicted, ground_truth),
        metrics.CC(predicted, ground_truth),
        metrics.MIT_KLDiv(predicted, ground_truth),
        roc.general_roc(predicted[y, x], predicted.ravel())[0],
        roc.general_roc(predicted[y, x], predicted[other_y, other_x])[0],
    ]
    lines.append(",".join([case, *(f"{score:.9f}" for score in scores)]))
(CASES_DIRECTORY / "tuebingen.csv").write_text("\n".join(lines) + "\n")
