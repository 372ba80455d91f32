"""The linear model's three scorers, each against a direct computation."""

import numpy as np
from scipy.sparse import random_array
from sklearn.naive_bayes import MultinomialNB

from cl_engine.features.base import Features
from cl_engine.models import discriminant, ngram_counts
from cl_engine.models.regression import Regression, Sparse


def test_the_discriminant_reaches_the_batch_solution():
    random = np.random.default_rng(0)
    targets = np.repeat([0, 1, 2], 400)  # One class after another, the order that makes models forget.
    vectors = (5 + random.normal(size=(1200, 12)) @ random.normal(size=(12, 12)) + np.eye(3, 12)[targets]).astype("f4")
    model = discriminant.Discriminant()
    for start in range(0, 1200, 10):
        model.observe(vectors[start : start + 10], targets[start : start + 10], kept=1)

    means, centre = vectors.reshape(3, 400, 12).mean(axis=1), vectors.mean(axis=0)
    ridge = (discriminant.RIDGE + discriminant.EARLY_RIDGE / 1200) * vectors.var(axis=0).mean()
    offsets = (means - centre) * 400 / (400 + discriminant.SHRINKAGE)
    weights = np.linalg.solve(np.cov((vectors - means[targets]).T, bias=True) + ridge * np.eye(12), offsets.T)
    distances = np.diag(offsets @ weights)
    expected = ((vectors - centre) @ weights - distances / 2) / np.sqrt(1 + distances.mean() / 4)
    np.testing.assert_allclose(model.logits(vectors), expected, atol=2e-3)


def test_the_evidence_is_that_of_multinomial_naive_bayes():
    random = np.random.default_rng(0)
    tokens = np.array([random.choice(20, 5, replace=False) for _ in range(60)], np.int32)
    targets, counts = np.arange(60) % 2, ngram_counts.NgramCounts()
    features = Features(np.empty((60, 0)), tokens.ravel(), np.full(60, 5))
    counts.observe(features, targets[:, None], np.ones((60, 1), bool), classes=2, kept=1)
    evidence = counts.evidence(counts.rows(Features(np.empty((1, 0)), np.arange(20, dtype="i4"), np.array([20]))))
    oracle = MultinomialNB(alpha=ngram_counts.SMOOTHING / 2).fit(np.eye(20)[tokens].sum(axis=1), targets)
    np.testing.assert_allclose(np.diff(evidence), np.diff(oracle.feature_log_prob_.T), atol=1e-5)


def test_sparse_products_agree_with_dense_ones():
    matrix = random_array((9, 30), density=0.06, format="csr", dtype=np.float32, rng=0)
    sparse = Sparse(matrix.indices, matrix.indptr[:-1].astype(np.int64), matrix.data)
    table = np.arange(60, dtype="f4").reshape(30, 2)
    np.testing.assert_allclose(sparse @ table, matrix @ table, rtol=1e-5)
    columns, transposed = sparse.transposed()
    assert columns.tolist() == sorted(set(matrix.indices))
    np.testing.assert_allclose(transposed @ table[:9], (matrix.T @ table[:9])[columns], rtol=1e-5)


def test_sparsity_shrinks_the_weights_of_noise_more_than_those_of_a_signal():
    def noise_against_signal(sparsity):
        random, regression = np.random.default_rng(0), Regression(0.5, sparsity)
        regression.grow(202, 2)
        for _ in range(300):
            targets = random.integers(2, size=10)
            signal = targets ^ (random.random(10) < 0.1)
            columns = np.column_stack([signal, random.integers(2, 202, (10, 3))]).ravel()
            regression.fit(
                Sparse(columns.astype(np.int32), np.arange(0, 40, 4), np.full(40, 0.5, "f4")),
                targets,
                np.zeros(2, "f4"),
                1,
            )
        sizes = np.abs(regression.weights)
        return sizes[2:].mean() / sizes[:2].mean()

    assert noise_against_signal(0.1) < noise_against_signal(0) / 1.5
