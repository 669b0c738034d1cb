import numpy as np
import pytest
from scipy import stats

from agentzoo.ranking.statistics import Bootstrap, improvement, improvements

# Five envs, with ten seeds and with seven. The expected values below are what rliable 1.2.0 gave.
A = np.array(
    [
        [0.37, 0.47, 0.17, 0.23, 0.38, 0.49, 0.18, 0.35, 0.34, 0.61],
        [0.47, 0.58, 0.6, 0.35, 0.21, 0.77, 0.5, 0.77, 0.29, 0.74],
        [0.57, 0.72, 0.71, 1.13, 0.78, 1.02, 1.27, 0.6, 0.58, 0.87],
        [0.95, 0.41, 0.36, 0.86, 2.25, 0.63, 0.59, 1.86, 1.27, 0.25],
        [0.84, 0.34, 1.19, 1.14, 0.54, 0.85, 0.31, 0.93, 1.53, 0.66],
    ]
)
B = np.array(
    [
        [0.84, 0.3, 0.09, 0.12, 0.2, 0.31, 0.13],
        [0.33, 0.25, 0.56, 0.92, 0.22, 0.4, 0.33],
        [0.8, 0.38, 0.94, 0.54, 0.57, 0.4, 0.89],
        [0.7, 0.86, 1.13, 0.45, 0.78, 0.54, 0.81],
        [1.21, 0.68, 1.37, 0.69, 0.78, 1.11, 1.18],
    ]
)


def bootstrap(scores, **options):
    return Bootstrap([len(env) for env in scores], **options)


@pytest.mark.parametrize(
    ("estimate", "value", "interval"),
    [
        (bootstrap(A).iqm(A), 0.61884615, (0.53730769, 0.71077885)),
        (bootstrap(B).iqm(B), 0.60210526, (0.51, 0.71105263)),
        (bootstrap(A).mean(A), 0.6976, (0.603195, 0.803205)),
        (improvement(A, B), 0.59714286, (0.47571429, 0.71360714)),
    ],
)
def test_estimates_agree_with_rliable(estimate, value, interval):
    assert estimate.value == pytest.approx(value, abs=1e-8)
    assert estimate[1:] == pytest.approx(interval, abs=0.012)


def test_profile_agrees_with_rliable():
    shares, low, high = bootstrap(A).profile(A, np.array([0.25, 0.5, 1.0, 1.5]))
    assert shares == pytest.approx([0.9, 0.62, 0.18, 0.06])
    assert low == pytest.approx([0.82, 0.52, 0.08, 0.0], abs=0.021)
    assert high == pytest.approx([0.98, 0.72, 0.28, 0.12], abs=0.021)


@pytest.mark.parametrize("seed", range(20))
def test_iqm_is_the_trimmed_mean_for_any_shape(seed):
    random = np.random.default_rng(seed)
    scores = random.normal(size=random.integers(1, 7, 2)).round(1)
    value = bootstrap(scores, resamples=2).iqm(scores).value
    assert value == pytest.approx(stats.trim_mean(scores.ravel(), 0.25), abs=1e-9)


def test_more_seeds_on_one_env_give_it_no_more_weight():
    scores = [np.ones(98), np.zeros(2)]
    assert bootstrap(scores).iqm(scores) == pytest.approx((0.5, 0.5, 0.5))


def test_the_matrix_holds_each_pairs_chance():
    matrix = improvements([A, B, A + 10])
    assert matrix[0] == pytest.approx([0.5, 0.59714286, 0])
    assert matrix + matrix.T == pytest.approx(np.ones((3, 3)))


# Like any percentile bootstrap, it is too narrow with few seeds. docs/leaderboard.md says so.
@pytest.mark.parametrize(("seeds", "least"), [(3, 0.8), (5, 0.87), (10, 0.9), (30, 0.92)])
def test_intervals_cover_the_true_iqm(seeds, least):
    random, scales = np.random.default_rng(seeds), np.linspace(0.5, 1.5, 5)[:, None]
    truth = stats.trim_mean((random.gamma(4, 0.2, (5, 200_000)) * scales).ravel(), 0.25)
    resampled = Bootstrap([seeds] * 5, resamples=500)
    estimates = [resampled.iqm(random.gamma(4, 0.2, (5, seeds)) * scales) for _ in range(500)]
    coverage = np.mean([low <= truth <= high for _, low, high in estimates])
    print(f"{seeds} seeds: {coverage:.1%}")
    assert least <= coverage <= 0.98
