"""How many digits are enough: every threshold at which a Gram matrix gives way to QR, or a
column or a direction counts as lost in rounding."""

import numpy as np

EPS = float(np.finfo(np.float64).eps)

GRAM_CONDITION = 1e9
"""A Gram matrix conditioned worse than this leaves too few digits."""
GRAM_PRIOR = 1e-2
"""Under a prior only the fit counts, and no single coefficient. A Gram matrix then serves however
it is conditioned, while all its rounding is no more than this share of the prior's precisions."""
GRAM_SQUARES = 1e-8
"""The share of a sum of squares that rounding in a Gram matrix may spoil."""
GRAM_MEAN = 100
"""A column this many times its deviation loses too much when a Gram matrix takes off its mean."""
GRAM_CANCELLATION, ROOT_CANCELLATION = 10, 100
"""How far a column may cancel in a move to another centre, before its rows are read again."""
CONSTANT = 1e-6
"""A centred term whose deviation is a smaller share of its size is constant but for rounding, as
is the square of an input with two equally common values."""
UNCENTRED_CONSTANT = 1e-14
"""The same for an uncentred term, which may really vary in its last few digits alone."""
RANK_CUT = 1e-12
"""Directions that the data fix more weakly than this, compared with the best, are not fixed."""
CLEARLY_FIXED, CLEARLY_FREE = 1e-9, 1e-13
"""Terms that truly depend on each other leave no direction between these two. Terms that only run
out of digits fade through them."""


class NeedsRoot(Exception):
    """A Gram matrix has too few digits for what was asked. It never leaves `Solve` or the scorer,
    which ask again of a summary by QR."""
