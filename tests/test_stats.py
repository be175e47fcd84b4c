import numpy as np
import pytest
from scipy import stats as peer
from sklearn.metrics import adjusted_rand_score

from clusterbench.report import stats
from clusterbench.report.ranks import friedman
from clusterbench.report.resampling import resampled_scores
from clusterbench.report.scoring import Metric


def compare(first, second, paired=False, margin=0.01, exact=(False, False), resampled=None):
    evidence = stats.Evidence(np.array([first, second], float), np.array(exact), paired, resampled)
    return stats.compare(evidence, np.array([0]), np.array([1]), margin)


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
def test_a_deterministic_score_holds_for_every_seed(paired):
    varied = [0.5, 0.6, 0.55]
    tests = compare(varied, [0.7, np.nan, np.nan], paired, exact=(False, True))
    assert tests.p_value[0] == pytest.approx(peer.ttest_1samp(varied, 0.7).pvalue)


@pytest.mark.parametrize("shift", [-0.004, 0.006])
def test_closeness_is_two_one_sided_tests(shift):
    a, b = np.random.default_rng(0).normal([[0.7 + shift], [0.7]], 0.004, (2, 6))
    above = peer.ttest_ind(a + 0.01, b, equal_var=False, alternative="greater")
    below = peer.ttest_ind(a - 0.01, b, equal_var=False, alternative="less")
    assert compare(a, b).p_close[0] == pytest.approx(max(above.pvalue, below.pvalue))


@pytest.mark.parametrize(
    ("scores", "verdict", "if_lower_is_better"),
    [
        ([0.90, 0.91, 0.92], "better", "worse"),
        ([0.50, 0.51, 0.52], "worse", "better"),
        ([0.695, 0.696, 0.697], "close", "close"),  # surely behind, but by under the margin
        ([0.20, 0.65, 0.90], "undecided", "undecided"),
    ],
)
def test_verdicts(scores, verdict, if_lower_is_better):
    tests = compare(scores, [0.699, 0.700, 0.701])
    assert (tests.verdicts()[0], tests.verdicts(-1)[0]) == (verdict, if_lower_is_better)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("jump", [0, 0.1])
def test_at_most_five_percent_of_columns_claim_a_false_difference(paired, jump):
    rng, (a, b) = np.random.default_rng(0), np.triu_indices(5, 1)
    columns = rng.normal(0.7, 0.01, (1000, 5, 5)) + jump * rng.integers(2, size=(1000, 5, 5))
    evidence = (stats.Evidence(column, np.zeros(5, bool), paired) for column in columns)
    results = [stats.compare(each, a, b, 0.01) for each in evidence]
    assert np.mean([(tests.p_holm < stats.ALPHA).any() for tests in results]) <= 0.06
    assert np.mean([(tests.p_value < stats.ALPHA).any() for tests in results]) > 0.15


def noisy_copy(true, share, seed):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(len(true)) < share, rng.integers(3, size=len(true)), true)


def test_the_bootstrap_of_accuracy_is_the_paired_test_over_images():
    true = np.arange(900) % 3
    first = noisy_copy(true, 0.3, 0)
    second = noisy_copy(first, 0.1, 1)  # so that most mistakes are shared
    resampled = resampled_scores(true, [first, 2 - second], [Metric("acc")])["acc"]
    right = [(labels == true).astype(float) for labels in (first, second)]
    tests = compare([right[0].mean()], [right[1].mean()], exact=(True, True), resampled=resampled)
    interval = peer.ttest_rel(*right).confidence_interval()
    assert (tests.ci_low[0], tests.ci_high[0]) == pytest.approx(interval, abs=0.002)


def test_the_bootstrap_adds_the_variance_of_seeds_to_that_of_images():
    seeds = np.array([[0.70, 0.72, 0.74], [0.60, 0.61, 0.62]])
    resampled = np.array([np.tile([-0.01, 0.01], 100), np.zeros(200)])
    parts, freedoms = np.array([0.02**2 / 3, 0.01**2 / 3, 0.01**2 * 200 / 199]), [2, 2, 199]
    t, freedom = 0.11 / parts.sum() ** 0.5, parts.sum() ** 2 / (parts**2 / freedoms).sum()
    assert compare(*seeds, resampled=resampled).p_value[0] == pytest.approx(
        2 * peer.t.sf(t, freedom)
    )


def test_the_bootstrap_scores_plugin_metrics_alike_and_leaves_out_unlabelled_images():
    true = np.arange(60) % 3
    predicted = noisy_copy(true, 0.3, 0)
    theirs = Metric("theirs", function=adjusted_rand_score)
    plain = resampled_scores(true, [predicted], [Metric("ari"), theirs])
    padded = resampled_scores(np.r_[true, [-1] * 30], [np.r_[predicted, [0] * 30]], [Metric("ari")])
    np.testing.assert_allclose(plain["theirs"], plain["ari"])
    np.testing.assert_allclose(padded["ari"], plain["ari"])


@pytest.mark.parametrize(("n_images", "verdict"), [(20, "undecided"), (1000, "close")])
def test_agreeing_on_every_image_shows_closeness_only_with_enough_images(n_images, verdict):
    evidence = stats.Evidence(np.ones((2, 3)), np.zeros(2, bool), False, np.ones((2, 9)), n_images)
    tests = stats.compare(evidence, np.array([0]), np.array([1]), 0.01)
    assert tests.verdicts()[0] == verdict
    assert tests.ci_high[0] == pytest.approx(peer.binomtest(0, n_images).proportion_ci().high)


def test_no_number_of_seeds_makes_up_for_too_few_images():
    assert stats.seeds_needed(0.02, np.array([0.01**2]), family=1, floor=0.01**2) == np.inf


def test_the_advised_seeds_find_the_difference_four_times_in_five():
    count = stats.seeds_needed(0.02, np.full(2, 0.02**2), family=1)
    a, b = np.random.default_rng(0).normal([[[0.72]], [[0.7]]], 0.02, (2, 3000, count))
    assert (peer.ttest_ind(a, b, axis=1, equal_var=False).pvalue < 0.05).mean() == pytest.approx(
        0.8, abs=0.04
    )


def test_friedman_matches_scipy_with_many_data_sets():
    scores = np.random.default_rng(0).integers(0, 6, (20, 4)) + np.arange(4) / 1
    result = friedman(scores)
    assert result.p_value == pytest.approx(peer.friedmanchisquare(*scores.T).pvalue)
    np.testing.assert_allclose(result.mean_ranks, peer.rankdata(-scores, axis=1).mean(axis=0))
    quantile = peer.studentized_range.ppf(0.95, 4, np.inf) / 2**0.5
    assert result.critical_difference == pytest.approx(quantile * (4 * 5 / 120) ** 0.5, rel=1e-3)


def test_friedman_by_permutation():
    # Three data sets agree on one order of three methods by chance 1 time in 6 x 6.
    assert friedman(np.tile([3.0, 2, 1], (3, 1))).p_value == pytest.approx(1 / 36, abs=0.004)
