import numpy as np
import pytest
from scipy import stats as peer

from clusterbench.report import stats


def compare(first, second, paired=False):
    return stats.compare(np.array([first, second], float), np.array([0]), np.array([1]), paired)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_t_tests_match_scipy(paired, seed):
    a, b = np.random.default_rng(seed).normal([[0.6], [0.5]], [[0.02], [0.1]], (2, 7))
    b[2] = np.nan  # a failed seed
    ours = compare(a, b, paired)
    kept = ~np.isnan(b)
    theirs = (
        peer.ttest_rel(a[kept], b[kept]) if paired else peer.ttest_ind(a, b[kept], equal_var=False)
    )
    assert ours.p_value[0] == pytest.approx(theirs.pvalue)
    assert (ours.ci_low[0], ours.ci_high[0]) == pytest.approx(theirs.confidence_interval())


def test_effect_size_by_hand():
    assert compare([1, 2, 3], [3, 4, 5]).effect_size[0] == pytest.approx(-2 * (1 - 3 / 15))


@pytest.mark.parametrize(
    ("a", "b"), [([0.5], [0.9]), ([0.1 + 0.2, 0.3, 0.3], [0.7] * 3), ([0, 0], [0, 0])]
)
def test_untestable_pairs(a, b):
    tests = compare(a, b)
    assert "not testable" in tests.note[0]
    assert np.isnan([tests.p_value, tests.p_holm, tests.ci_low]).all()


def test_variance_on_one_side_is_a_one_sample_test():
    varied = [0.5, 0.6, 0.55]
    assert compare(varied, [0.7] * 3).p_value[0] == pytest.approx(
        peer.ttest_1samp(varied, 0.7).pvalue
    )


def test_holm_by_hand():
    adjusted = stats.holm(np.array([0.04, np.nan, 0.01, 0.03]))
    np.testing.assert_allclose(adjusted, [0.06, np.nan, 0.03, 0.06])


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("deviations", [[0.02] * 5, [0.005, 0.01, 0.02, 0.03, 0.05]])
def test_at_most_five_percent_of_columns_claim_a_false_difference(paired, deviations):
    rng, (a, b) = np.random.default_rng(0), np.triu_indices(5, 1)
    columns = rng.normal(0.7, np.array(deviations)[:, None], (4000, 5, 5))
    results = [stats.compare(column, a, b, paired) for column in columns]
    assert np.mean([(tests.p_holm < stats.ALPHA).any() for tests in results]) <= 0.05
    assert np.mean([(tests.p_value < stats.ALPHA).any() for tests in results]) > 0.2


def test_the_advised_seeds_find_the_difference_four_times_in_five():
    count = stats.seeds_needed(0.02, 2 * 0.02**2, family=1)
    a, b = np.random.default_rng(0).normal([[[0.72]], [[0.7]]], 0.02, (2, 3000, count))
    assert (peer.ttest_ind(a, b, axis=1, equal_var=False).pvalue < 0.05).mean() == pytest.approx(
        0.8, abs=0.04
    )


def test_friedman_matches_scipy_with_many_data_sets():
    scores = np.random.default_rng(0).integers(0, 6, (20, 4)) + np.arange(4) / 1
    result = stats.friedman(scores)
    assert result.p_value == pytest.approx(peer.friedmanchisquare(*scores.T).pvalue)
    np.testing.assert_allclose(result.mean_ranks, peer.rankdata(-scores, axis=1).mean(axis=0))
    quantile = peer.studentized_range.ppf(0.95, 4, np.inf) / 2**0.5
    assert result.critical_difference == pytest.approx(quantile * (4 * 5 / 120) ** 0.5, rel=1e-3)


def test_friedman_by_permutation():
    # Three data sets agree on one order of three methods by chance 1 time in 6 x 6.
    assert stats.friedman(np.tile([3.0, 2, 1], (3, 1))).p_value == pytest.approx(1 / 36, abs=0.004)
