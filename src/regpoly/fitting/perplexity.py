"""How widely held-out rows scatter under a fit's own link and noise.

It is the geometric mean of their variances, so it compares fits that weight their rows differently.
"""

from dataclasses import replace

import numpy as np

from regpoly.fitting.calibration import Calibration
from regpoly.fitting.measuring import own_units


def perplexity_of(calibration: Calibration) -> float:
    model, setting = calibration.solved, calibration.setting
    if (link := calibration.model.link) != model.link and setting.learning is not None:
        # A bound that no target lies on only hides that the fit has the wrong shape near it.
        is_reached = bool(np.isin(setting.learning.pilot.y, link.bounds).any())
        calibration = calibration if is_reached else replace(calibration, is_bounded=False)
    if not ((setting.errors or model.info.huber) and calibration.is_held_out):
        return calibration.error
    rows, squares, weights, final = calibration.of_noise
    kept, shares = weights > 0, weights * setting.data.rows.count / setting.data.extent.weight
    shape = np.maximum(calibration.noise(rows, final)[kept], 1e-100)
    scale = np.mean((squares * shares)[kept] / shape)
    # A wild row is one in so many, and may lie anywhere in the targets' range.
    wild = (len(rows) * np.ptp(own_units(model, rows)[0])) ** 2 / (2 * np.pi * np.e)
    logs = np.log(np.append(scale * shape, np.full(np.count_nonzero(~kept), wild)) + 1e-300)
    return float(np.exp(logs.mean()))
