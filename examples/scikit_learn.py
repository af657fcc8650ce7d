"""scikit-learn and SciPy on an OpenCL device, checked against the same calls on NumPy.

It classifies the breast cancer data that scikit-learn ships. Needs `pip install scikit-learn`.
"""

import os
import sys
from typing import Any

# SciPy reads this when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"

import numpy as np
import sklearn
from scipy import special, stats
from sklearn import datasets, linear_model, metrics, model_selection, preprocessing

import clkeep.array_api as xp


def analyse(train: Any, test: Any, train_labels: Any, test_labels: Any) -> dict[str, Any]:
    """Nothing here knows what kind of array it is given."""
    scaler = preprocessing.StandardScaler().fit(train)
    model = linear_model.LogisticRegression(tol=1e-6).fit(scaler.transform(train), train_labels)
    scaled = scaler.transform(test)
    probabilities = model.predict_proba(scaled)
    return {
        "StandardScaler": scaled,
        "MinMaxScaler": preprocessing.MinMaxScaler().fit_transform(train),
        "LogisticRegression": probabilities,
        "accuracy_score": metrics.accuracy_score(test_labels, model.predict(scaled)),
        "log_loss": metrics.log_loss(test_labels, probabilities),
        "stats.zscore": stats.zscore(train, axis=0),
        "special.logsumexp": special.logsumexp(scaled, axis=1),
    }


def main() -> int:
    sklearn.set_config(array_api_dispatch=True)
    info = xp.__array_namespace_info__()
    real = info.default_dtypes()["real floating"]
    print(f"{info.default_device().queue.device.name}, {real}")

    features, labels = datasets.load_breast_cancer(return_X_y=True)
    parts = model_selection.train_test_split(features.astype(real), labels, random_state=0)
    on_host = analyse(*parts)
    on_device = analyse(*map(xp.asarray, parts))

    # An optimiser stops at a slightly different point when sums are rounded differently.
    tolerance = 1e-6 if real == xp.float64 else 5e-3
    failures = 0
    for name, expected in on_host.items():
        difference = np.max(np.abs(np.asarray(on_device[name]) - expected))
        failures += not difference <= tolerance
        verdict = "agrees" if difference <= tolerance else "DIFFERS"
        print(f"{name:20}{type(on_device[name]).__name__:7}{verdict} to {difference:.1e}")
    print(f"accuracy {on_device['accuracy_score']:.3f}")
    return failures


if __name__ == "__main__":
    sys.exit(main())
