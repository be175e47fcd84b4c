import shutil
import struct
import unicodedata
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import blob_images, runs
from PIL import Image

import clusterbench
from clusterbench import InputError, load_dataset
from clusterbench.data import imagefile

RAMP = np.linspace(0, 255, 256).reshape(16, 16).astype(np.uint8)
COLOUR = np.dstack([RAMP, RAMP.T, 255 - RAMP])


def save(path, image, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)


def write_png(path, width, height, depth, colour_type, rows):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))


def assert_close(images, expected, tolerance=1):
    assert np.abs(np.squeeze(images).astype(int) - expected).max() <= tolerance


@pytest.fixture(autouse=True)
def _in_a_project(project):
    """Every test here works in its own folder."""


def test_mixed_sizes_formats_and_names_give_one_array_in_one_order():
    names = ["B.PNG", "a.JpEg", "c.bmp", "d.webp", "e.tif", "f.gif", "g", "e\u0301.ppm", "猫.png"]
    for number, name in enumerate(names):
        image = Image.new(
            "RGB" if number % 2 else "L", (20 + number, 30), "#" + f"{20 * number:02x}" * 3
        )
        save(f"photos/{name}", image, **({"format": "png"} if name == "g" else {}))
    save("photos/z.png", COLOUR)
    data = load_dataset("photos")
    assert data.images.shape == (10, 64, 64, 3) and data.labels is None
    assert [Path(path).name for path in data.paths] == [*names[:7], "z.png", *names[7:]]
    assert_close(np.delete(data.images[:, 30, 30, 0], 7), np.arange(9) * 20, 2)
    assert load_dataset("photos[size=12]").images.shape == (10, 12, 12, 3)


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "webp"])
def test_exif_orientation(extension):
    exif, upright = Image.Exif(), np.dstack([RAMP] * 3)[:, :10]
    exif[0x0112] = 6
    save(
        f"photos/a.{extension}",
        np.rot90(upright),
        exif=exif,
        **({} if extension == "tif" else {"quality": 100}),
    )
    assert_close(load_dataset("photos").images[0, ..., 0], upright[..., 0], 3)


@pytest.mark.parametrize(
    ("scale", "offset", "dtype", "extension"),
    [
        (257, 0, "u2", "png"),
        (16.05, 0, "u2", "png"),
        (16.05, 0, ">u2", "tif"),
        (4, 30000, "u2", "tif"),
        (1 / 255, 0, "f4", "tif"),
        (8, -1000, "f4", "tif"),
    ],
)
def test_deep_images_keep_their_contrast_on_one_scale(scale, offset, dtype, extension):
    for name, values in (("bright", RAMP), ("dim", RAMP // 4)):
        save(f"deep/{name}.{extension}", (values * float(scale) + offset).astype(dtype))
    assert_close(load_dataset("deep").images, [RAMP, RAMP // 4])


def test_a_hot_pixel_does_not_crush_the_rest():
    values = (RAMP * 16.0).astype("u2")
    values[-1, -1] = 65535
    save("deep/a.png", values)
    assert_close(load_dataset("deep").images, RAMP)


def test_deep_and_ordinary_images_mix():
    save("deep/a.png", RAMP)
    save("deep/b.png", RAMP.astype("u2") * 257)
    save("deep/c.tif", (RAMP / 255).astype("f4"))
    save("deep/d.png", (RAMP * 16.05).astype("u2"))
    assert_close(load_dataset("deep").images, [RAMP] * 4)


def test_twelve_bit_colour_in_sixteen_bit_files():
    values = COLOUR.astype("u2") * 16
    write_png("deep/a.png", 16, 16, 16, 2, [row.astype(">u2").tobytes() for row in values])
    tifffile.imwrite("deep/b.tif", values)
    tifffile.imwrite("deep/c.tif", values, compression="zlib")
    assert_close(load_dataset("deep").images, [COLOUR] * 3)


def test_transparency_palettes_and_cmyk_look_as_in_a_viewer():
    palette = Image.new("P", (4, 4), 1)
    palette.putpalette([0, 0, 0, 0, 0, 255])
    save("p/a.png", Image.new("RGBA", (4, 4), (255, 0, 0, 128)))
    save("p/b.png", Image.new("LA", (4, 4), (0, 0)))
    save("p/c.png", palette)
    save("p/d.gif", palette, transparency=1)
    save("p/e.jpg", Image.new("CMYK", (4, 4), (255, 0, 0, 0)))
    expected = [(255, 127, 127), (255, 255, 255), (0, 0, 255), (255, 255, 255), (0, 255, 255)]
    assert_close(load_dataset("p").images[:, 0, 0], expected)


def test_litter_is_ignored_and_splits_are_found():
    for name in (
        "Train/cat/1.png",
        "Train/dog/x/1.png",
        "test/dog/1.png",
        "Train/.ipynb_checkpoints/1.png",
        "__MACOSX/cat/1.png",
    ):
        save(f"set/{name}", RAMP)
    for name in (
        ".DS_Store",
        "Train/cat/._1.png",
        "Train/cat/Thumbs.db",
        "notes.txt",
        "test/a.pdf",
    ):
        Path("set", name).write_bytes(b"\0\5\26\7")
    Path("set/Train/empty").mkdir()
    Path("set/Train/cat/loop").symlink_to(Path("set").resolve())
    data = load_dataset("set")
    assert data.class_names == ["cat", "dog"]
    assert (data.labels.tolist(), data.is_test.tolist()) == ([0, 1, 1], [False, False, True])


def test_one_class_spelt_in_two_unicode_forms():
    for split, form in (("train", "NFC"), ("test", "NFD")):
        for name in (unicodedata.normalize(form, "café"), "tea"):
            save(f"set/{split}/{name}/1.png", RAMP)
    assert load_dataset("set").class_names == ["café", "tea"]


def test_images_both_inside_and_outside_class_folders_are_ambiguous():
    for name in ("a/1.png", "b/1.png", "loose.png"):
        save(f"set/{name}", RAMP)
    with pytest.raises(InputError, match=r"loose.png.*labels=false"):
        load_dataset("set")
    assert len(load_dataset("set[labels=false]").images) == 3


def test_bad_files_are_all_named_at_once_or_skipped(cli):
    for index, (image, label) in enumerate(zip(*blob_images(12, (40, 40, 3)))):
        save(f"set, [new]/{label}/{index}.jpg", image)
    folder = Path("set, [new]/0")
    (folder / "cut.jpg").write_bytes((folder / "0.jpg").read_bytes()[:-300])
    (folder / "empty.png").touch()
    (folder / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    write_png(folder / "huge.png", 60000, 60000, 8, 0, [])
    command = (
        "run",
        "--datasets",
        "set, [new]",
        "--encoders",
        "raw",
        "--clusterers",
        "kmeans",
        "--seeds",
        1,
    )
    for text in (cli(*command, status=2).stderr, cli(*command, "--skip-bad-images").stdout):
        assert all(name in text for name in ("cut.jpg", "empty.png", "huge.png", "phone.heic"))
    assert (runs().n_images.item(), runs().acc.item()) == (12, 1)


def test_a_file_is_decoded_once_until_it_changes(monkeypatch):
    for index, (image, label) in enumerate(zip(*blob_images(6, (8, 8, 3)))):
        save(f"set/{label}/{index}.png", image)
    decoded, read = [], imagefile.read_sizes
    monkeypatch.setattr(imagefile, "read_sizes", lambda *a: decoded.append(a) or read(*a))
    options = {"encoders": "toys:Fixed", "clusterers": "toys:Nearest", "debug": True}
    for seeds, total in ((1, 6), (2, 6)):
        clusterbench.run(datasets="set", seeds=seeds, **options)
        assert len(decoded) == total
    save("set/0/0.png", COLOUR[:8, :8])
    clusterbench.run(datasets="set", seeds=1, **options)
    assert len(decoded) == 7


def test_what_is_left_out_reaches_the_user():
    save("set/train/a/1.png", RAMP)
    save("set/train/b/1.tif", RAMP, save_all=True, append_images=[Image.fromarray(RAMP)] * 8)
    save("set/testing/a/1.dng", RAMP, format="tiff")
    save("set/testing/b/1.png", RAMP)
    remarks = " ".join(load_dataset(shutil.make_archive("set", "zip", ".", "set")).remarks)
    assert all(
        text in remarks for text in ("1.dng", "set.zip/set/train/b/1.tif", "9 pages", "Held")
    )


def test_a_feature_table_is_scored_on_its_labelled_rows_at_full_precision():
    rows = [f"{n},{n % 3 * 1e-4 + n * 1e-8},{-1 if n < 6 else n % 3}" for n in range(30)]
    Path("x.csv").write_text("\n".join([",size,label", *rows]))
    results = clusterbench.run(
        datasets="x.csv", encoders="raw", clusterers="ward", seeds=1, debug=True
    )
    assert results.frame.acc.tolist() == [1]
    with pytest.raises(InputError, match=r"hog.*images"):
        clusterbench.run(datasets="x.csv", encoders="hog", clusterers="ward", seeds=1, debug=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / 255,
        lambda x: (x / 127.5 - 1).astype("f4"),
        lambda x: x.astype("f4"),
        lambda x: x.astype("i8"),
        lambda x: x.astype("u2") * 257,
        lambda x: x.transpose(0, 3, 1, 2),
        lambda x: np.asfortranarray(x),
        lambda x: (
            x[..., 0] if x.shape[3] == 1 else np.concatenate([x, np.full_like(x[..., :1], 255)], 3)
        ),
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_arrays_in_any_range_and_layout_give_the_same_images(change, channels):
    images = blob_images(6, (8, 9, channels))[0]
    np.save("x.npy", change(images))
    assert np.array_equal(load_dataset("x.npy").images, images)


@pytest.mark.parametrize(
    ("images", "option"),
    [
        (np.ones((5, 3, 8, 3)), "layout=nchw"),
        (np.linspace(-3, 3, 320).reshape(5, 8, 8), "value_range=(-3,3)"),
    ],
)
def test_an_ambiguous_array_names_the_option_that_settles_it(images, option):
    np.save("x.npy", images)
    with pytest.raises(InputError) as error:
        load_dataset("x.npy")
    assert option in str(error.value)
    assert load_dataset(f"x.npy[{option}]").images.max() == 255


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["a", "b", "c"]),
        np.array([b"a", b"b", b"c"]),
        np.array([-2, 5, 90]),
        np.array([[1.0], [2], [3]]),
        np.eye(3),
    ],
)
def test_labels_of_any_kind(labels):
    images, numbers = blob_images(6)
    np.savez("x.npz", images=images, labels=labels[numbers])
    assert load_dataset("x.npz").labels.tolist() == numbers.tolist()


@pytest.mark.parametrize(
    "text",
    [
        'path,label\nim/a.png,cat\n"im/b, c.png",dog\n',
        "\ufeffPath;Label\r\nim\\a.png; cat \r\nim\\b, c.png;dog\r\n;\r\n",
        "My photos\n\nlabel\tnote\tpath\ncat\t\tim/a.png\ndog\tx\tim/b, c.png",
        'im/a.png,cat\n"im/b, c.png",dog\n',
        "sep=;\npath;label;;\nim/a.png;cat;;\nim/b, c.png;dog;;\n",
    ],
)
def test_a_csv_as_spreadsheets_save_it(text):
    save("lists/im/a.png", RAMP)
    save("lists/im/b, c.png", RAMP.T)
    Path("lists/x.csv").write_bytes(text.encode())
    data = load_dataset("lists/x.csv")
    assert data.class_names == ["cat", "dog"]
    assert_close(data.images, [RAMP, RAMP.T], 0)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": np.full((4, 8, 8), np.nan)}, "NaN"),
        ({"images": np.zeros((0, 8, 8))}, "no images"),
        ({"images": np.zeros((4, 8, 8)), "labels": np.arange(3)}, "4 images but 3 labels"),
        ({"images": np.zeros((2, 8, 8)), "labels": np.array([1, np.nan])}, "label 1 is missing"),
        ({"images": np.zeros((4, 2, 2, 2, 2))}, "reshape"),
        ({"images": np.array([{}])}, "Python objects"),
        ({"a": np.zeros((4, 8, 8)), "b": np.zeros((4, 8, 8))}, "named images"),
    ],
)
def test_unusable_arrays_name_the_file_and_the_cause(arrays, cause):
    np.savez("x.npz", **arrays)
    with pytest.raises(InputError, match=f"x.npz: .*{cause}"):
        load_dataset("x.npz")


def test_an_empty_folder_exits_2(cli):
    Path("nothing").mkdir()
    assert (
        "nothing: there are no images"
        in cli("run", "--datasets", "nothing", "--encoders", "raw", status=2).stderr
    )


def test_an_encoder_that_asks_for_a_size_gets_it_from_the_originals(project):
    checks = np.indices((200, 200)).sum(axis=0) % 2 * 255
    for name, image in (("a/1.png", checks), ("b/1.png", 255 - checks)):  # both grey when shrunk
        save(f"set/{name}", image.astype("u1"))
    results = clusterbench.run(
        datasets="set", encoders="raw[size=200]", clusterers="ward", seeds=1, debug=True
    )
    assert results.frame.acc.item() == 1 and not results.runs[0].flags
