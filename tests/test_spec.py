import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterbench import InputError
from clusterbench.experiment import spec
from clusterbench.experiment.settings import build_experiment


def normal(text):
    return [spec.format_chain(chain) for chain in spec.expand(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("raw", ["raw"]),
        (
            " sae[ model=2 , code_size=10|32 ] ",
            ["sae[code_size=10,model=2]", "sae[code_size=32,model=2]"],
        ),
        ("hog+pca[n_components=50]", ["hog+pca[n_components=50]"]),
        (
            "bae[branches=(cae, hog+pca)|(vae,)]",
            ["bae[branches=(cae,hog+pca)]", "bae[branches=(vae)]"],
        ),
        (
            "bae[branches=(cae[epochs=1|2],aae)]",
            [f"bae[branches=(cae[epochs={n}],aae)]" for n in (1, 2)],
        ),
        ("multi-ae[views=color+sobel]", ["multi-ae[views=color+sobel]"]),
        ("m:C[a=True,b=None,c=1e-3,d='x,y',e='7']", ['m:C[a=true,b=none,c=0.001,d="x,y",e="7"]']),
    ],
)
def test_normal_forms(text, expected):
    assert normal(text) == expected


@pytest.mark.parametrize("text", ["a[", "a]", "a[b]", "a[b=]", "a[b=1,b=2]", "", "a+", "a[b=(1]"])
def test_malformed_specs_are_refused(text):
    with pytest.raises(InputError):
        spec.expand(text)


scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text("ab1 ,|+=()./")


@given(st.dictionaries(st.sampled_from("abc"), scalars | st.tuples(st.integers(), st.booleans())))
def test_the_normal_form_reads_back(params):
    stage = spec.Stage("name", params)
    assert spec.parse(str(stage)) == (stage,)


@pytest.mark.parametrize(
    ("given", "seeds"), [("3", [0, 1, 2]), ("7,", [7]), ("0,3,3", [0, 3]), (2, [0, 1])]
)
def test_seeds(given, seeds):
    assert build_experiment(seeds=given).seeds == seeds


def test_flags_override_a_file_and_its_grids(tmp_path):
    file = tmp_path / "e.toml"
    file.write_text(
        '\ufeffdatasets = ["a", "b"]\nn-clusters = 4\n[[grid]]\nseeds = 3\n[[grid]]\ndatasets = ["b"]\n'
    )
    experiment = build_experiment(file, datasets="a", seeds="1")
    assert experiment.n_clusters == 4
    assert [(block.datasets, block.seeds) for block in experiment.blocks()] == [(["a"], [0])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seedz = 1", "Did you mean 'seeds'"),
        ("budget = 'huge'", "budget"),
        ("= 1", "e.toml"),
        ("grid = 3", "grid"),
        ("# nothing", "no settings"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "e.toml").write_text(content)
    with pytest.raises(InputError, match=message):
        build_experiment(tmp_path / "e.toml")


@pytest.mark.parametrize(
    "text",
    [
        "a[b=" + "(" * 600 + ")" * 600 + "]",
        "bae[branches=" * 14 + "cae" + "]" * 14,
        "a+" * 999 + "a",
    ],
    ids=["parentheses", "branches", "chain"],
)
def test_a_spec_past_the_limits_is_refused(text):
    with pytest.raises(InputError, match="more than"):
        spec.expand(text)


@pytest.mark.parametrize("seeds", [True, 2.5, [0.5], [-1]])
def test_seeds_are_whole_numbers(seeds):
    with pytest.raises(InputError, match="seeds"):
        build_experiment(seeds=seeds)


@pytest.mark.parametrize(
    ("settings", "crossed"),
    [({}, False), ({"encoders": "hog"}, True), ({"grid": [{"clusterers": "ward"}]}, True)],
)
def test_methods_replace_the_grid_unless_that_is_asked_for_too(settings, crossed):
    (block,) = build_experiment(methods="iic", **settings).blocks()
    assert block.methods == ["iic"] and bool(block.encoders and block.clusterers) == crossed
