"""The sizes past which regpoly refuses at once. docs/reference.md states them for users."""

MAX_DEGREE = 100
# Lasso and elastic net keep a few numbers for each term, and ridge with few rows likewise.
MAX_TERMS = 5_000_000
# The side of the largest square matrix held: terms × terms for a summary, else rows × rows.
MAX_DENSE = 10_000
# For the Huber loss, the largest error and constraints: terms in a fit, and in a default search.
MAX_CONVEX_TERMS, SEARCH_CONVEX_TERMS = 1_000, 170
MAX_POINTS = 1_000
# Of the rows that the Huber loss discounts, a model lists this many, the worst.
MAX_DISCOUNTED = 10_000
MAX_LEVELS = 1_000
# A text column with more levels is taken for a label, unless it is asked for.
MAX_UNASKED_LEVELS = 100
# More would crowd the other terms out of an adaptive fit, so the default takes them for subjects.
ADAPTIVE_LEVELS = 500
MAX_MODEL_BYTES = 1 << 30
# Of rows read from files or a cluster, for the few methods that need them all at once.
MAX_HELD_BYTES = 4 << 30
# A file's parsed rows are kept for later passes: this much in memory, or this much on disk.
MAX_KEPT_BYTES = 24 << 20
MAX_SCRATCH_BYTES = 2 << 30
# The default search raises the degree no further than these allow.
SEARCH_TERMS = 1_500
SEARCH_DEGREE = 30
# Of more models than this, those that were solved together are saved as arrays, without the
# checks of their residuals.
MAX_MODELS_IN_FULL = 1_000
# Finding a row's line can take a read of its part of the file, so only the worst get one.
PLACED_ROWS = 100
# A warning names so many of them.
NAMED_ROWS = 3
# More groups are not listed, and so get no effects.
MAX_SUBJECTS = 100_000
# A pilot fit learns from this many rows, and fewer if they would hold more values than this.
LEARNT_ROWS, LEARNT_VALUES = 10_000, 10_000_000
# Where no summary can score held-out rows, so many stand for all.
SCORED_ROWS = 100_000
# The default's budgets: for complete terms, for adaptive ones, and for those of a programme.
CONTEST_TERMS, ADAPTIVE_TERMS, PROGRAMME_TERMS = 170, 1_200, 400
# On so few rows a pilot may misjudge link and noise, and it costs little to fit without them too.
RIVALLED_ROWS = 200
INPUT_PIECES, MAX_PIECES = 128, 8_192
"""That the default may cut one input into, and all of them."""
