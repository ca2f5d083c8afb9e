"""Prints SciPy's interquartile mean and 95% percentile bootstrap interval of each sample."""

import json
import sys

import numpy as np
from numpy.typing import NDArray
from scipy import stats

RESAMPLES = 20_000
# Four standard errors of a tail's share, between these resamples and the 10,000 of impala plot.
CHANCE = 4 * (0.025 * 0.975 * (1 / RESAMPLES + 1 / 10_000)) ** 0.5


def iqm(values: NDArray[np.float64], axis: int = -1) -> NDArray[np.float64]:
    return np.asarray(stats.trim_mean(values, 0.25, axis=axis))


def estimate(sample: NDArray[np.float64]) -> dict[str, object]:
    result = stats.bootstrap((sample,), iqm, method="percentile", n_resamples=RESAMPLES, rng=1)

    def around(share: float) -> list[float]:
        shares = [share - CHANCE, share + CHANCE]
        return [float(q) for q in np.quantile(result.bootstrap_distribution, shares)]

    return {
        "iqm": float(iqm(sample)),
        "low": float(result.confidence_interval.low),
        "high": float(result.confidence_interval.high),
        "low_range": around(0.025),
        "high_range": around(0.975),
    }


if __name__ == "__main__":
    print(json.dumps([estimate(np.array(s, dtype=np.float64)) for s in json.loads(sys.argv[1])]))
