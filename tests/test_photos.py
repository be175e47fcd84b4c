"""Single image files as cameras and editors write them, and the scales of deep ones."""

import io
import struct
import subprocess
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from clusterbench import InputError
from clusterbench.data import convert, imagefile
from clusterbench.data.imagefile import read_header, read_pixels

PHOTOS = Path(__file__).with_name("photos")
CORNERS = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]], np.uint8)
QUARTERS = CORNERS.repeat(48, axis=0).repeat(32, axis=1)
COARSE = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
PICTURE = Image.fromarray(COARSE).resize((64, 48), Image.Resampling.BICUBIC)
RAMP = np.linspace(0, 1, 256).reshape(16, 16, 1)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
RED_IS_GREEN = SRGB.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")
JUNK = b"Exif\0\0garbagegarbage"


@pytest.fixture(autouse=True)
def _quiet():
    imagefile.quieten()


def encoded(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def error(pixels, expected):
    return np.abs(pixels.astype(float) - np.asarray(expected)).mean()


def exif(*entries):
    fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + fields + bytes(4)


def long_comment():
    info = PngImagePlugin.PngInfo()
    info.add_text("workflow", "x" * (3 << 20), zip=True)
    return info


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("PNG", {"icc_profile": SRGB + bytes(2 << 20)}),
        ("PNG", {"icc_profile": b"no profile"}),
        ("PNG", {"pnginfo": long_comment()}),
        ("PNG", {"exif": JUNK}),
        ("WEBP", {"exif": JUNK}),
        ("JPEG", {"exif": JUNK, "dpi": (72, 72)}),
        ("JPEG", {"exif": exif((274, 3, 1, b"\x63\0\0\0"))}),
        ("JPEG", {"exif": exif((274, 2, 3, b"up\0\0"))}),
        ("JPEG", {"icc_profile": SRGB[:200]}),
    ],
)
def test_odd_metadata_spoils_no_picture(format, options):
    content = encoded(PICTURE, format, quality=98, **options)
    assert read_header(content).size == (64, 48)
    assert error(read_pixels(content, (64, 48)), PICTURE) < 3


def chunk(kind, body, checksum=None):
    return len(body).to_bytes(4) + kind + body + (checksum or zlib.crc32(kind + body)).to_bytes(4)


@pytest.mark.parametrize(
    ("format", "place", "insert"),
    [
        ("PNG", 33, chunk(b"tEXt", b"a\0b", checksum=1)),
        ("PNG", 33, chunk(b"pHYs", b"1")),
        ("PNG", -12, chunk(b"zTXt", b"a\0\1junk")),
        ("JPEG", 2, b"\xff\xe0\0\6JFIF"),
        ("JPEG", 2, b"\xff\xee\0\7Adobe"),
    ],
)
def test_a_malformed_tag_costs_neither_the_picture_nor_its_turn_and_colours(format, place, insert):
    tags = exif((274, 3, 1, b"\6\0\0\0"))
    whole = encoded(PICTURE, format, exif=tags, icc_profile=RED_IS_GREEN)
    content = whole[:place] + insert + whole[place:]
    assert read_header(content).size == (48, 64)
    assert error(read_pixels(content, (8, 8)), read_pixels(whole, (8, 8))) == 0
    with pytest.raises(OSError, match="runcated"):
        read_pixels(content[:-200], (8, 8))


def test_a_photo_is_turned_although_its_other_tags_are_wrong():
    tags = exif((274, 3, 1, b"\6\0\0\0"), (282, 2, 3, b"72\0\0"))
    content = encoded(PICTURE.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=tags, quality=98)
    assert read_header(content).size == (64, 48)
    assert error(read_pixels(content, (64, 48)), PICTURE) < 3


@pytest.mark.parametrize("format", ["PNG", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_turning_and_cropping_agree_with_pillows_own(format, orientation):
    tags = Image.Exif()
    tags[274] = orientation
    content = encoded(PICTURE, format, exif=tags)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert read_header(content).size == upright.size
    assert error(read_pixels(content, (20, 30)), upright.resize((20, 30))) < 0.5
    assert error(read_pixels(content, (20, 30), crop=True), ImageOps.fit(upright, (20, 30))) < 0.5


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        ("PNG", "RGB"),
        ("PNG", "RGBA"),
        ("PNG", "P"),
        ("JPEG", "RGB"),
        ("WEBP", "RGB"),
        ("AVIF", "RGB"),
    ],
)
def test_colours_follow_the_profile(format, mode):
    red = Image.new("RGB", (8, 8), "red").convert(mode)
    assert (
        error(read_pixels(encoded(red, format, icc_profile=RED_IS_GREEN), (8, 8)), (0, 255, 0)) < 5
    )


def test_a_deep_photo_follows_its_profile_and_srgb_changes_nothing():
    file, red = io.BytesIO(), np.full((8, 8, 3), (65535, 0, 0), np.uint16)
    tifffile.imwrite(file, red, iccprofile=RED_IS_GREEN)
    assert error(read_pixels(file.getvalue(), (8, 8)), (0, 255, 0)) < 1
    assert error(read_pixels(encoded(PICTURE, "PNG", icc_profile=SRGB), (64, 48)), PICTURE) == 0


@pytest.mark.parametrize("name", ["turned.heic", "ten-bit.hif"])
def test_heif_photos(name, tmp_path):
    content = (PHOTOS / name).read_bytes()
    assert read_header(content).size == (64, 96)
    assert error(read_pixels(content, (64, 96)), QUARTERS) < 5
    (tmp_path / "no-extension").write_bytes(content)
    assert imagefile.is_image(name.upper()) and imagefile.is_image(str(tmp_path / "no-extension"))


@pytest.mark.parametrize("format", ["TIFF", "GIF", "WEBP", "PNG"])
def test_further_pages_are_counted(format):
    pages = [PICTURE.rotate(10 * number) for number in range(1, 9)]
    content = encoded(PICTURE, format, save_all=True, append_images=pages)
    assert "9 pages" in read_header(content).remark
    assert error(read_pixels(content, (64, 48)), PICTURE) < 6
    assert not read_header(encoded(PICTURE, format)).remark


def test_a_multi_picture_jpeg_is_decoded_at_an_eighth_like_any_other(monkeypatch):
    decoded, resize = [], Image.Image.resize
    content = encoded(PICTURE.resize((1600, 1200)), "MPO", save_all=True, append_images=[PICTURE])
    monkeypatch.setattr(
        Image.Image, "resize", lambda im, *a, **k: decoded.append(im.size) or resize(im, *a, **k)
    )
    assert error(read_pixels(content, (64, 48)), PICTURE) < 3
    assert decoded == [(200, 150)] and not read_header(content).remark


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_200_megapixel_photo_needs_little_memory(tmp_path):
    Image.new("L", (16320, 12240), 90).save(tmp_path / "a.jpg")
    code = (
        "import sys; from clusterbench.data import imagefile as f; f.quieten();"
        "print(f.read_pixels(open(sys.argv[1], 'rb').read(), (64, 64)).mean());"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.jpg"], text=True)
    grey, kilobytes = map(float, output.split())
    assert grey == 90 and kilobytes < 150_000


def test_large_pictures_are_decoded_one_at_a_time(monkeypatch):
    busy, overlaps = threading.Lock(), []

    def decode(*_):
        overlaps.append(busy.locked())
        with busy:
            time.sleep(0.02)

    monkeypatch.setattr(imagefile, "_LARGE", 1000)
    monkeypatch.setattr(imagefile, "_decode", decode)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read_pixels, [encoded(PICTURE, "PNG")] * 4, [(8, 8)] * 4))
    assert overlaps == [False] * 4


def scaled(files):
    scales = convert.deep_scales(np.array(list(map(convert.deep_levels, files))), None, True)
    return np.array([convert.to_uint8(file, *scale) for file, scale in zip(files, scales)])


@pytest.mark.parametrize("tops", [(4095, 65535), (255, 4095, 65535), (1023, 16383), (1, 4095)])
def test_each_bit_depth_keeps_its_own_scale(tops):
    files = [RAMP * top * share for top in tops for share in (1, 0.8)]
    assert error(scaled(files), [RAMP * 255, RAMP * 204] * len(tops)) < 0.5


def test_a_dark_frame_stays_dark():
    assert scaled([RAMP * 65535] * 4 + [500 + RAMP * 40])[-1].max() == 2


def test_many_nearly_black_files_of_no_clear_depth_get_a_message():
    with pytest.raises(InputError, match=r"5 of 9 images.*value_range=\(0,65535\)"):
        scaled([RAMP * 255 * 2**power for power in range(9)])


@pytest.mark.parametrize(("black", "white"), [(0, 1e-3), (0, 0.05), (-1e-4, 1e-4), (0.5, 0.51)])
def test_a_dim_array_shows_its_picture(black, white):
    images = black + np.array([RAMP, RAMP / 2]) * (white - black)
    assert error(convert.as_images(images), [RAMP * 255, RAMP * 127.5]) < 0.5
    assert convert.scale_of(images) == pytest.approx((black, white))


@pytest.mark.parametrize(("dim", "bright", "dtype"), [(1, 255, "f4"), (4095, 65535, "u2")])
def test_an_array_that_mixes_ranges_gets_a_message(dim, bright, dtype):
    with pytest.raises(InputError, match=r"1 of 2 images.*nearly black"):
        convert.as_images(np.array([RAMP * dim, RAMP * bright], dtype))
