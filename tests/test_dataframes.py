"""Tables that are passed in Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clusterbench
from clusterbench.data.readers import read_path
from clusterbench.data.source import find_sources

RANDOM = np.random.default_rng(0)
KINDS = np.arange(60) % 3
VALUES = RANDOM.normal(0, 10, (3, 4))[KINDS] + RANDOM.normal(size=(60, 4))
NUMBERS = pd.DataFrame(VALUES, columns=list("abcd"))
FRAME = NUMBERS.assign(id=RANDOM.permutation(60) * 100, label=KINDS, species_code=KINDS * 7)
QUICK = {"debug": True, "quiet": True}


def read(entry):
    return find_sources(entry, None, Path())[0].read(Path(), Path("scratch"))


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.astype(str), FRAME.convert_dtypes(), FRAME.set_axis(FRAME.id)]
)
def test_a_dataframe_is_read_as_its_csv_file_is(project, frame):
    frame.to_csv("x.csv", index=False)
    saved = read_path(Path("x.csv"), True, Path("scratch"))
    data = read(frame)
    assert np.array_equal(data.features, VALUES) and np.array_equal(data.labels, KINDS)
    assert (data.names, data.remarks) == (saved.names, saved.remarks)


def test_labels_beside_a_dataframe_win(project):
    data = read((FRAME, KINDS // 2))
    assert np.array_equal(data.features, VALUES) and np.array_equal(data.labels, KINDS // 2)


def test_a_gap_in_a_dataframe_is_named(project):
    with pytest.raises(clusterbench.InputError, match="row 55, column b: the value is missing"):
        read(FRAME.assign(b=FRAME.b.mask(FRAME.index == 55)))


def test_rows_are_known_again_after_more_timestamps_and_another_save(project):
    timed = NUMBERS.assign(time=1.7e9 + RANDOM.permutation(60) * 3.0)
    are_lost = []
    for part in (timed[:40], timed * (1 + 2e-16), timed.assign(time=timed.time + 1)):
        summary = clusterbench.cluster(part, n_clusters=3, **QUICK).summary
        are_lost.append("Not found" in summary)
        frame = pd.read_csv("clusters/assignments.csv")
        frame.assign(name=frame.cluster.map("n{}".format)).to_csv("clusters/assignments.csv")
    assert are_lost == [False, False, True]


def test_new_rows_are_taken_by_their_columns_names(project):
    sorting = clusterbench.cluster(FRAME, n_clusters=3, **QUICK)
    results = clusterbench.run(datasets=FRAME, encoders="raw", seeds=1, **QUICK)
    model = results.model(results.runs[0])
    for frame in (FRAME, FRAME[list("dcba")]):
        assert np.array_equal(sorting.predict(frame), sorting.frame.cluster)
        assert np.array_equal(model.transform(frame), VALUES.astype("f4"))
    with pytest.raises(clusterbench.InputError, match="one column named b, and found 0"):
        sorting.predict(FRAME.rename(columns={"b": "e"}))
    results = clusterbench.run(datasets=VALUES, encoders="raw", n_clusters=3, out="o", **QUICK)
    with pytest.raises(clusterbench.InputError, match="no names"):
        results.model(results.runs[0]).transform(NUMBERS)
