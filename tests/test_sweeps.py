"""Swept parameters, and choosing among them without labels."""

import re

import numpy as np
import pandas as pd
import pytest
from made_results import TRUE, made_results, made_run, spoilt
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from clusterbench.report.ablations import find_sweeps
from clusterbench.report.analysis import Analysis
from clusterbench.report.options import Options
from clusterbench.scores.between_runs import Clustering, agreement, consensus
from clusterbench.scores.label_free import of_clustering
from clusterbench.store.run_table import run_table


def net(lam, seed=0, labels=TRUE, effort=1.0, **fields):
    """A run as format 1 has it, with no `specs`. The default `lam` is 1."""
    encoder = "net" if lam == 1 else f"net[lam={lam}]"
    params = {f"{encoder}/k": {"n_init": 10}, encoder: {"lam": lam, "effort": effort}}
    return made_run(encoder, seed, labels, params=params, **fields)


def frame(results):
    header, rows = run_table(results)
    return pd.DataFrame(rows, columns=header)


def test_swept_parameters_become_columns_with_their_defaults(tmp_path):
    specs = {"Ours/k": "k", "Ours": "pca+net[lam=5]"}
    params = {"Ours/k": {"n_init": 10}, "Ours": {"lam": 5, "effort": 1.0}, "pca": {"drop": 0}}
    runs = [
        net(1),
        net(0.1),
        net(1, budget="quick", effort=0.25),
        net(1, dataset="tail", dataset_spec="d[imbalance=10]"),
        made_run("Ours", 0, specs=specs, params=params),
        made_run("raw", 0, params={"raw/k": {"n_init": 10}, "raw": {}}),
    ]
    table = frame(made_results(tmp_path, runs)).set_index(["dataset", "budget", "method"])
    assert set(table.columns[-2:]) == {"lam", "imbalance"} and "effort" not in table
    assert table.lam["d", "standard"].dropna().to_dict() == {
        "net/k": 1,
        "net[lam=0.1]/k": 0.1,
        "Ours/k": 5,
    }
    assert table.imbalance["tail"].tolist() == [10]


def test_a_name_that_is_taken_is_qualified(tmp_path):
    runs = [
        made_run(f"a[n={n},seed={n}]", 0, clusterer=f"k[n={m}]", params={f"a/k[n={m}]": {"n": m}})
        for n in (1, 2)
        for m in (3, 4)
    ]
    table = frame(made_results(tmp_path, runs))
    assert table[["a.n", "k.n", "a.seed"]].values.tolist() == [
        [1, 3, 1],
        [1, 4, 1],
        [2, 3, 2],
        [2, 4, 2],
    ]


def test_sweeps_of_methods_and_of_data_are_in_order_with_intervals(tmp_path):
    runs = [
        net(lam, seed, spoilt(lam + ratio + seed), dataset=f"d[imbalance={ratio}]")
        for ratio in (2, 10)
        for lam in (10, 1, 2)
        for seed in range(3)
    ]
    analysis = Analysis(made_results(tmp_path, runs), Options())
    sweeps = {sweep.title: sweep for sweep in find_sweeps(analysis.columns)}
    points = sweeps["d[imbalance=2]: ACC against net's lam"].series["net/k"]
    assert [point.value for point in points] == [1, 2, 10]
    accuracies = 1 - np.array([3, 4, 5]) / 60
    assert points[0].interval == pytest.approx(
        stats.ttest_1samp(accuracies, 0).confidence_interval()
    )
    points = sweeps["d: ACC against imbalance"].series["net/k"]
    assert [(p.value, round(60 * p.mean)) for p in points] == [(2, 56), (10, 48)]


def test_consensus_and_agreement_are_mean_rand_indices():
    labels = [spoilt(5), spoilt(9, 20), spoilt(14, 7), np.where(TRUE == 2, -1, 7 * TRUE)]
    clusterings = list(map(Clustering, "aabc", labels))
    rand = [adjusted_rand_score(labels[3], other) for other in labels]
    assert consensus(clusterings)[3] == pytest.approx((np.mean(rand[:2]) + rand[2]) / 2)
    assert agreement(clusterings)[3] == pytest.approx(np.mean(rand[:3]))
    assert consensus(clusterings[:2]) == [None, None]


@pytest.mark.parametrize("width", [2, 10, 200])
def test_separation_is_near_one_without_clusters_in_any_dimension(width):
    points = np.random.default_rng(1).normal(size=(600, width))
    labels = KMeans(5, n_init=1, random_state=0).fit_predict(points)
    assert of_clustering(points, labels)["separation"] == pytest.approx(1, abs=0.25)


def test_separation_prefers_the_real_clusters_whatever_the_units():
    rng, true = np.random.default_rng(0), np.arange(300) % 6
    points = rng.normal(size=(6, 20))[true] + rng.normal(size=(300, 20)) * 0.6
    scores = of_clustering(points, true)
    assert scores["silhouette"] == pytest.approx(silhouette_score(points, true), abs=1e-5)
    assert of_clustering(points * 1e25, true) == pytest.approx(scores, rel=0.01)
    halved, hidden = true + 6 * (points[:, 0] > 0), np.where(points[:, 0] > 0, -1, true)
    for labels in (halved, hidden, rng.permutation(true)):
        assert of_clustering(points, labels)["separation"] < scores["separation"] / 2


def test_awkward_clusterings_get_finite_scores():
    images = np.zeros((8, 4, 4, 1), np.uint8)
    for labels in ([0] * 8, [-1] * 8, range(8), [0, 1] * 4, [0, 1, *[-1] * 6]):
        assert (
            np.isfinite(list(of_clustering(images, np.array(labels)).values())).tolist()
            == [True] * 2
        )


def separated(value):
    return {"scores": {"separation": value, "silhouette": value / 100}}


def test_the_report_gives_the_choice_and_what_it_costs(tmp_path):
    runs = [net(1, 0, spoilt(3), **separated(2)), net(2, 0, spoilt(9), **separated(3))]
    runs += [net(3, 0, np.arange(60) // 20, **separated(9))]  # crisp, but like no other run
    results = made_results(tmp_path, runs)
    (sweep,) = find_sweeps(Analysis(results, Options()).columns)
    assert [point.is_chosen for point in sweep.series["net/k"]] == [False, True, False]
    text = results.report("csv")
    assert re.search(r"d +net/k +net\[lam=2\]/k +\S+ +0.850 +net/k +0.100", text)


def test_a_setting_without_merit_is_named_and_the_rest_still_compete(tmp_path):
    runs = [net(1, 0, spoilt(3), **separated(2)), net(2, 0, spoilt(9), **separated(3))]
    runs += [net(3, 0, TRUE, **separated(9)), net(3, 1, TRUE)]
    text = " ".join(made_results(tmp_path, runs).report("csv").split())
    assert "d net/k net[lam=2]/k" in text and "cannot be chosen: net[lam=3]/k on d." in text


@pytest.mark.parametrize("is_labelled", [True, False])
def test_a_method_that_collapsed_never_wins_and_keeps_all_its_seeds(tmp_path, is_labelled):
    runs = [net(1, seed, spoilt(15, 20 * seed), **separated(1.5)) for seed in range(3)]
    runs += [net(2, 0, TRUE, **separated(90)), net(2, 1, 0 * TRUE), net(2, 2, 0 * TRUE)]
    results = made_results(tmp_path, runs, **{} if is_labelled else {"class_names": []})
    metrics = "merit,silhouette,agreement"
    (column,) = Analysis(results, Options(metrics)).columns
    assert [ranking.best for ranking in column.rankings.values()] == ["net/k"] * 3
    assert column.rankings["silhouette"].shown["net[lam=2]/k"] == pytest.approx(0.9 / 3)
    text = results.report("csv", metrics=metrics)
    assert "(2 collapsed)" in text and re.search(r"d +net/k +net/k ", text)
    assert frame(results).merit.tolist()[-2:] == [0, 0]


@pytest.mark.parametrize(("n_images", "verdict"), [(60, "undecided"), (600, "close")])
def test_equal_clusterings_are_close_only_on_enough_images(tmp_path, n_images, verdict):
    true = np.arange(n_images) % 3
    results = made_results(tmp_path, [net(n, s, true) for n in (1, 2) for s in (0, 1)], true)
    (column,) = Analysis(results, Options("acc", test="bootstrap")).columns
    assert [found.verdict for found in column.lead.comparisons()] == [verdict]
