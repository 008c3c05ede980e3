import numpy as np
import pytest

from regpoly.support import lapack


def test_a_decomposition_that_fails_is_made_another_way(monkeypatch):
    def failing(*_, **__):
        raise np.linalg.LinAlgError

    matrix = np.random.default_rng(0).normal(size=(5, 3))
    monkeypatch.setattr(np.linalg, "svd", failing)
    left, values, right = lapack.svd(matrix)
    np.testing.assert_allclose(left * values @ right, matrix, atol=1e-14)


@pytest.mark.parametrize("count", [0, 1, 63, 64, 150, 333])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_triangle_times_its_inverse_is_the_identity(count, precision):
    upper = np.triu(np.random.default_rng(0).uniform(-1, 1, (count, count))) + 4 * np.eye(count)
    inverse = lapack.inverted(upper.astype(precision))
    assert inverse.dtype == precision
    rounding = 50 * np.finfo(precision).eps * np.abs(upper) @ np.abs(inverse)
    assert (np.abs(upper @ inverse - np.eye(count)) <= rounding).all()
