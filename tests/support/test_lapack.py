import numpy as np

from regpoly.support import lapack


def test_a_decomposition_that_fails_is_made_another_way(monkeypatch):
    def failing(*_, **__):
        raise np.linalg.LinAlgError

    matrix = np.random.default_rng(0).normal(size=(5, 3))
    monkeypatch.setattr(np.linalg, "svd", failing)
    left, values, right = lapack.svd(matrix)
    np.testing.assert_allclose(left * values @ right, matrix, atol=1e-14)
