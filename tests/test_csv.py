"""CSV files as people, spreadsheets, pandas and R save them."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterbench import InputError
from clusterbench.data.csvfile import read_records
from clusterbench.data.readers import read_path

VALUES = np.random.default_rng(0).normal(size=(60, 3)) * [1000, 1, 1e-6]
KINDS = ["cat", "dog", "owl"] * 20
FRAME = pd.DataFrame(VALUES, columns=["mass", "refractive_index", "y"]).assign(label=KINDS)
SHUFFLED = np.random.default_rng(0).permutation(60)


@pytest.fixture(autouse=True, scope="module")
def _in_a_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("csv"))
        for name in ("a.png", "b.png", "c.png", "é.png"):
            Path(name).touch()
        yield


def read(content):
    Path("x.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_path(Path("x.csv"), True, Path("scratch"))


def with_first(name, values):
    return pd.concat([pd.DataFrame({name: values}), FRAME], axis=1).to_csv(index=False)


TABLES = {
    "plain": FRAME.to_csv(index=False),
    "pandas": FRAME.to_csv(),
    "pandas, filtered": FRAME.set_axis(SHUFFLED * 7).to_csv(),
    "pandas, joined": FRAME.set_axis(SHUFFLED % 30).to_csv(),
    "pandas, saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "pandas, unnamed columns": FRAME.set_axis([0, 1, 2, "label"], axis=1).to_csv(),
    "R": FRAME.rename(columns={"label": "Species"}).set_axis(range(1, 61)).to_csv(quoting=2),
    "R, write.table": FRAME.to_csv(index_label=False, sep=" ", quoting=2),
    "R, saved twice": with_first("X", range(1, 61)),
    "European": FRAME.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n"),
    "Excel": "\ufeffsep=,\nMy data,,,\n,,,\n" + FRAME.to_csv(index=False) + ",,,\n,,,\n",
    "tabs": FRAME.to_csv(sep="\t"),
    "typed": FRAME.to_csv(index=False).replace(",", ", ").replace(" -", " −"),
    "no header": FRAME.to_csv(header=False, index=False),
    "no header, index": FRAME.to_csv(header=False),
    "numeric header": FRAME.set_axis([400.5, 410.5, 420.5, "class"], axis=1).to_csv(index=False),
    "other text": FRAME.rename(columns={"label": "kind"}).to_csv(index=False),
    "id": with_first("ID", SHUFFLED * 13),
    "repeating id": with_first("patientId", SHUFFLED // 4),
    "id by another name": with_first("Kunde", np.arange(60) ** 2 + 1000),
    "shuffled index": with_first("n", SHUFFLED),
    **{
        f"id named {name}": with_first(name, SHUFFLED * 13)
        for name in ("patient", "subject", "customer", "CustomerNo", "SKU", "InvoiceNo", "ID_1")
    },
    "repeating id in one word": with_first("customerid", SHUFFLED // 3 + 1000),
    **{
        f"labels again as {name}": with_first(name, np.array(codes * 20))
        for name, codes in {
            "label_idx": [0, 1, 2],
            "label_encoded": [2, 0, 1],
            "class_num": [10, 20, 40],
            "species_code": [7, 3, 90],
            "target_enc": [1, 2, 3],
            "k": [1, 0, 2],
            "label_cat": [True, False, False],
        }.items()
    },
    "0,1,2,group": FRAME.set_axis([0, 1, 2, "group"], axis=1).to_csv(index=False),
    "one-hot labels": FRAME.join(pd.get_dummies(FRAME.label, prefix="class")).to_csv(),
    "dates": with_first("day", pd.date_range("2024-01-01", periods=60)),
    "fold and earlier clusters": FRAME.assign(
        fold=SHUFFLED % 5, kmeans_label=SHUFFLED % 3
    ).to_csv(),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_its_exact_numbers_and_nothing_else(name):
    data = read(TABLES[name])
    assert np.array_equal(data.features, VALUES) and list(data.labels) == KINDS
    assert not data.features.flags.writeable


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
def test_an_unlabelled_table_with_or_without_pandas_numbering(header, index):
    data = read(pd.DataFrame(VALUES).to_csv(header=header, index=index))
    assert np.array_equal(data.features, VALUES) and data.labels is None


NOISE = np.random.default_rng(1).normal(size=(60, 8))
COUNTS = np.random.default_rng(1).integers(0, 4000, (60, 8))


@pytest.mark.parametrize("index", [None, "", "Country"])
@pytest.mark.parametrize(
    ("values", "header"),
    [
        (NOISE, range(400, 480, 10)),
        (NOISE, [0, 1, 2, 4, 5, 6, 7, 8]),
        (NOISE, [1, 2]),
        (NOISE, [7, 3, 5]),
        (NOISE, [400.2, 411.9, 420.3]),
        (COUNTS, range(2010, 2018)),
        (COUNTS, [0, 1, 2, 4, 5, 6, 7, 8]),
        (COUNTS, [0, 1, 2]),
        (COUNTS % 4, [0, 1, 2]),
        (COUNTS, [0, 1]),
        (COUNTS + 10**4, [2010, 2015, 2020]),
    ],
)
def test_a_header_of_numbers_is_no_row(values, header, index):
    values, names = values[:, : len(header)], pd.Index([f"c{n}" for n in range(60)], name=index)
    data = read(pd.DataFrame(values, names, header).to_csv(index=index is not None))
    assert np.array_equal(data.features, values)


@pytest.mark.parametrize("values", [NOISE, COUNTS, COUNTS[:, :2], COUNTS % 2, np.sort(COUNTS)])
def test_a_missing_header_is_pointed_out(values):
    data = read(pd.DataFrame(values).to_csv(index=False, header=False))
    assert np.array_equal(data.features, values) and "No header" in data.remarks[0]


def test_a_row_that_counts_up_below_a_header_is_data():
    assert read("a,b,c\n0,1,2\n5,3,9\n").features.tolist() == [[0, 1, 2], [5, 3, 9]]


def test_numbered_columns_beside_y():
    data = read(pd.DataFrame(VALUES).assign(y=SHUFFLED % 3).to_csv(index=False))
    assert np.array_equal(data.features, VALUES) and np.array_equal(data.labels, SHUFFLED % 3)
    assert "The labels are those of the column y." in data.remarks


@pytest.mark.parametrize(
    ("name", "values"),
    [("legs", [4, 0, 2] * 20), ("class_size", SHUFFLED % 7), ("student", SHUFFLED % 2)],
)
def test_a_measurement_that_resembles_labels_or_ids_stays(name, values):
    assert np.array_equal(read(with_first(name, values)).features[:, 0], values)


def test_a_feature_that_may_be_an_id_is_pointed_out():
    assert "name it id" in " ".join(read(with_first("Kunde", SHUFFLED * 13)).remarks)


def test_between_semicolons_a_comma_is_a_decimal_mark():
    assert read("a;b\n2,864;1,500\n3,125;7\n").features.tolist() == [[2.864, 1.5], [3.125, 7]]


@given(st.integers(0, 10**6), st.integers(2, 70), st.integers(1, 7), st.sampled_from(",;\t "))
def test_what_numpy_saves_is_read_back(seed, rows, columns, delimiter):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    header = delimiter.join("abcdefg"[:columns]) * (seed % 2)
    np.savetxt("y.csv", values, delimiter=delimiter, header=header)
    assert np.array_equal(read(Path("y.csv").read_bytes()).features, values)


def test_file_names_beside_an_embedding_name_the_rows():
    data = read("file,f0,f1,split,note\na.png,0.5,1,train,x\nb.png,2,True,test,\n")
    assert data.features.tolist() == [[0.5, 1], [2, 1]] and data.names == ["a.png", "b.png"]
    assert data.is_test.tolist() == [False, True] and "Ignored the column note." in data.remarks


def test_y_is_a_label_unless_it_is_a_coordinate():
    assert read("x,y\n5,1\n7,2\n").features.tolist() == [[5, 1], [7, 2]]
    assert read("pos_x,y\n5,1\n7,2\n").features.tolist() == [[5, 1], [7, 2]]
    assert read("pos_x,pos_y,y\n5,3,1\n7,9,2\n").labels.tolist() == [1, 2]
    assert read("x1,x2,y\n5,3,1.0\n7,9,-1\n4,4,2\n").labels.tolist() == [1, -1, 2]


def test_a_feature_that_may_be_the_labels_is_pointed_out():
    data = read(FRAME.drop(columns="label").assign(grade=SHUFFLED % 3).to_csv(index=False))
    assert "The column grade is a feature; to score by it, name it label." in data.remarks


@pytest.mark.parametrize(
    "text",
    [
        "image_path,target\na.png,cat\nb.png,dog\nc.png,cat\n",
        "File Name;Class;width;height\na.png;cat;4;5\nb.png;dog;6;7\nc.png;cat;8;9\n",
        ",id,label\n0,a.png,cat\n1,b.png,dog\n2,c.png,cat\n",
        "Bild,Tier\na.png,cat\nb.png,dog\nc.png,cat\n",
        "file,x1,y1,x2,y2,class\na.png,1,2,3,4,cat\nb.png,1,2,3,4,dog\nc.png,1,2,3,4,cat\n",
        "Source,camera 2\nFile,export\n\npath,label\na.png,cat\nb.png,dog\nc.png,cat\n",
        "path,cluster,name,typicality,duplicate_of\na.png,0,cat,0.9,\nb.png,1,dog,1,\nc.png,0,,0.8,a.png",
    ],
)
def test_a_list_of_images_under_any_header(text):
    data = read(text)
    assert data.images == ["a.png", "b.png", "c.png"] and list(data.labels) == ["cat", "dog", "cat"]


@pytest.mark.parametrize("header", ["", "path\n", "my photos\n"])
def test_a_list_of_paths_alone(header):
    data = read(f"{header}a.png\nb, c.png\n{unicodedata.normalize('NFD', 'é.png')}\n")
    assert data.images[:2] == ["a.png", "b, c.png"] and Path(data.images[2]).exists()
    assert data.labels is None


def test_a_list_with_spaces_before_its_numbers():
    assert read("a.png 3\nb.png 5\n").labels.tolist() == [3, 5]


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("split", "Training", "val"),
        ("Usage", "train", "test"),
        ("is_valid", "False", "True"),
        ("train", 1, 0),
    ],
)
def test_a_column_of_splits(name, train, test):
    data = read(f"path,label,{name}\na.png,1,{train}\nb.png,2,{test}\n")
    assert data.is_test.tolist() == [False, True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1.5,2\n\n3,\n", "line 4, column b: the value is missing"),
        ("a,b\nNA,NA\n1.5,2\n3,4\n", "line 2, column a: the value is missing"),
        ("a,b\n1.5,NaN\n3,4\n", "line 2, column b: the value is missing"),
        ("a,b\n" + "1.5,\n" * 60 + "3,4\n", "line 2, column b: the value is missing"),
        ("a,b\n1.5,2\n3,#DIV/0!\n", "line 3, column b: '#DIV/0!'"),
        ("n/a,2.5\n3.5,4.5\n5.5,1\n", "line 1, column #1"),
        ("a,b\n1.5,12 kg\n3,14 kg\n", "line 2, column b: '12 kg'"),
        ('a,b\n"1,234",2\n"5,678",4\n', "line 2, column a: '1,234' is unclear"),
        ("a;b\n1.234;2\n5.678;4\n", "line 2, column a: .* thousands"),
        ("a;b\n1,5;2\n1.234;4\n", "line 3, column a: '1.234' is unclear"),
        ("id,a\nx,1.5\ny,2\nTotal,3.5\n", "line 4 .* totals"),
        ("a,b\n1.5,2\n3,4,5\n6,7\n", "line 3 has more"),
        ('path,label\na.png,"cat\nb.png,dog\n', "line 2 .* quote"),
        ("path,label\na.png,cat\nb.png,\n", "line 3 has no label"),
        ("path,label\na.png,1\nb.png,NA\n", "line 3 has no label"),
        ("path,label\n,cat\nb.png,dog\n", "line 2 has no path"),
        ("path,label\na.png,cat\nb.png,Cat\n", "differ only in spelling"),
        ("path,label,Label\na.png,1,2\n", "two columns"),
        ("path,split\na.png,0\nb.png,1\n", "split holds '0', '1'"),
        ("left,right\na.png,b.png\n", "name the one to read"),
        ("path,width,height\nz.png,1,2\n", "z.png does not exist"),
        ("path,label\na.png,thé\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("path,label\na.png,cat\n".encode("utf-16"), "not UTF-8"),
        ("path,cluster\nrow-a,0\nrow-b,1\n", "none of its paths"),
        ("path,label\n", "no rows"),
        ("", "empty"),
    ],
)
def test_what_is_unclear_gets_a_message(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_records_as_a_spreadsheet_saves_them():
    Path("y.csv").write_bytes(b"\xef\xbb\xbfMine;;\r\nPath;Duplicate of;\r\n\r\n'=a.png;\r\n")
    assert read_records(Path("y.csv"), ["path"]) == [
        (4, {"path": "=a.png", "duplicateof": "", "": ""})
    ]
