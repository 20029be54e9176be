import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from fairgaze import InputError
from fairgaze.io import pictures
from fairgaze.io.pictures import picture_size, read_picture

ROWS, COLUMNS = np.mgrid[:48, :64]
CLEAN = np.dstack([COLUMNS * 4, ROWS * 5, 250 - COLUMNS * 2 - ROWS * 2]).astype(np.uint8)
GREY = CLEAN[..., 2]


def error_of(pixels, expected):
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous and pixels.shape == (*expected.shape[:2], 3)
    return np.abs(pixels.astype(int) - np.atleast_3d(expected)).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_undone_as_pillow_does(tmp_path, orientation, suffix):
    path, image = tmp_path / f"a.{suffix}", Image.fromarray(CLEAN)
    image.getexif()[0x0112] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image))
    Image.fromarray(CLEAN).save(path, exif=image.getexif())
    assert error_of(read_picture(path), expected) < 3
    assert picture_size(path) == expected.shape[1::-1]
    with Image.open(path) as opened:
        assert error_of(read_picture(opened), expected) < 3


def test_an_iphone_style_heic_is_turned_once():
    # CLEAN, stored on its side with both HEIF's rotation and EXIF's, as an iPhone does
    path = Path(__file__).parent / "sideways.heic"
    assert error_of(read_picture(path), CLEAN) < 3
    assert picture_size(path) == (64, 48)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *[("RGB", suffix) for suffix in ("JPG", "bmp", "ppm", "jp2", "gif")],
        *[("RGBA", suffix) for suffix in ("png", "webp", "tiff", "avif")],
        *[("L", suffix) for suffix in ("jpg", "png", "pgm", "tiff")],
        *[("CMYK", "jpg"), ("CMYK", "tiff"), ("P", "png"), ("LA", "png"), ("F", "tiff"), ("I", "tiff")],
    ],
)
def test_modes_and_formats(tmp_path, mode, suffix):
    expected = GREY if mode in ("L", "LA", "F", "I") else CLEAN
    path = tmp_path / f"фото 写真.{suffix}"
    Image.fromarray(expected).convert(mode, palette=Image.Palette.ADAPTIVE).save(path)
    assert error_of(read_picture(path), expected) < 4
    assert error_of(read_picture(path.rename(tmp_path / "wrong.jpeg")), expected) < 4


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pnm"])
@pytest.mark.parametrize("clean", [GREY, CLEAN], ids=["grey", "colour"])
def test_sixteen_bits(tmp_path, clean, suffix):
    path = tmp_path / f"a{suffix}"
    cv2.imwrite(path, np.atleast_3d(clean)[..., ::-1].astype(np.uint16) * 257)
    assert error_of(read_picture(path), clean) == 0


@pytest.mark.parametrize("form", ["png", "webp", "tiff", "gif", "PIL", "array", "float array"])
def test_what_is_transparent_is_white(tmp_path, form):
    source = np.dstack([CLEAN, np.where(COLUMNS < 32, 0, 255).astype(np.uint8)])
    if "array" not in form:
        source = Image.fromarray(source)
    if form.islower() and "array" not in form:
        source.save(source := tmp_path / f"a.{form}", exact=True, lossless=True)
    pixels = read_picture(source / 255 if form == "float array" else source)
    assert (pixels[:, :32] == 255).all() and np.abs(pixels[:, 32:].astype(int) - CLEAN[:, 32:]).mean() < 5


def jpeg(**options):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (96, 96, 3), np.uint8)).save(file, "JPEG", **options)
    return file.getvalue()


HARMLESS = {
    "no end marker": lambda data: data[:-2],
    "padding before the end": lambda data: data[:-2] + bytes(200) + data[-2:],
    "a trailer": lambda data: data + b"motion photo" * 9,
    "stray bytes in the header": lambda data: data[:20] + b"123456789" + data[20:],
    "Samsung's scan header": lambda data: data.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11\x00\x00\x00"),
}
HARMFUL = {
    "cut and closed": lambda data: data[:3000] + data[-2:],
    "a hole": lambda data: data[:3000] + data[3600:],
    "a zeroed sector": lambda data: data[:3000] + bytes(512) + data[3512:],
    "a repeated sector": lambda data: data[:3512] + data[3000:],
}


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_an_odd_jpeg_with_all_its_pixels_reads(tmp_path, change):
    assert change(jpeg()) != jpeg()
    (tmp_path / "a.jpg").write_bytes(change(jpeg()))
    assert np.array_equal(read_picture(tmp_path / "a.jpg"), Image.open(io.BytesIO(jpeg())))


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("change", HARMFUL.values(), ids=HARMFUL)
def test_a_damaged_jpeg_is_unreadable(tmp_path, change, progressive):
    (tmp_path / "a.jpg").write_bytes(change(jpeg(progressive=progressive)))
    with pytest.raises(InputError, match=r"a\.jpg: damaged or cut short"):
        read_picture(tmp_path / "a.jpg")


def test_strips_join_up(monkeypatch):
    monkeypatch.setattr(pictures, "_STRIP_PIXELS", 64 * 7)
    assert error_of(read_picture(Image.fromarray(CLEAN)), CLEAN) == 0


@pytest.mark.parametrize(
    "array",
    [
        CLEAN / 255,
        (CLEAN / 255).astype(np.float16),
        CLEAN.astype(np.float32),
        CLEAN.astype(np.int64),
        CLEAN.astype(">u2") * 257,
        np.rint(CLEAN * (4095 / 255)).astype(np.uint16),
        np.asfortranarray(CLEAN),
        CLEAN.repeat(2, axis=1)[:, ::2],
        CLEAN[..., ::-1].copy()[..., ::-1],
        np.dstack([CLEAN, GREY | 255]),
        np.dstack([CLEAN, GREY & 0]),
        np.frombuffer(CLEAN.tobytes(), np.uint8).reshape(CLEAN.shape),
    ],
)
def test_arrays(array):
    before = array.copy()
    assert error_of(read_picture(array), CLEAN) == 0
    assert np.array_equal(array, before)


def test_a_clean_array_is_not_copied():
    assert read_picture(CLEAN) is CLEAN


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (CLEAN.transpose(2, 0, 1), r"got \(3, 48, 64\)"),
        (CLEAN[:0], "shape"),
        (CLEAN * np.nan, "pixel values"),
        (CLEAN / 127.5 - 1, "got -1 to"),
        (CLEAN.astype(str), "numbers"),
        (None, "got NoneType"),
    ],
)
def test_what_is_no_picture(source, message):
    with pytest.raises(InputError, match=message):
        read_picture(source)


@pytest.mark.parametrize("suffix", ["jpg", "png", "gif", "webp", "tiff", "pgm", "bmp", "avif", "jp2", "heic"])
@pytest.mark.parametrize("kept", [0.05, 0.5, 0.9])
@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated):UserWarning")
def test_a_cut_short_file_is_never_half_a_picture(tmp_path, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    if suffix == "heic":
        path.write_bytes((Path(__file__).parent / "sideways.heic").read_bytes())
    else:
        Image.fromarray(np.random.default_rng(0).integers(0, 255, (90, 90), np.uint8)).save(path)
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(InputError, match=rf"a\.{suffix}: damaged or cut short"):
        read_picture(path)


def test_other_causes(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("<html>Not found</html>")
    for name, cause in {
        "empty.jpg": "empty",
        "text.jpg": "not a picture",
        "gone.jpg": "No such file",
        "": "regular",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_picture(tmp_path / name)


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(99)))


def test_the_limit_is_above_a_200_megapixel_photo(tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(png_header(16320, 12240))
    assert picture_size(path) == (16320, 12240)
    path.write_bytes(png_header(60000, 60000))
    with pytest.raises(InputError, match="60000 x 60000 pixels; the limit is 256 million"):
        read_picture(path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's address-space limit")
def test_too_little_memory_is_a_cause_too(tmp_path):
    (tmp_path / "a.png").write_bytes(png_header(16000, 15000))
    script = """
import resource, sys
from fairgaze.io.pictures import read_picture
used = int(open("/proc/self/statm").read().split()[0]) * 4096
resource.setrlimit(resource.RLIMIT_AS, (used + 10**8,) * 2)
read_picture("a.png")"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.stderr.endswith("a.png: too large for the free memory\n")


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpegs_luma_is_its_grey(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    colours = np.random.default_rng(0).integers(60, 200, (5, 7, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    Image.fromarray(colours).save(tmp_path / "a.jpg", exif=exif)
    luma, grey = read_picture(tmp_path / "a.jpg", grey_will_do=True), pictures.as_grey(read_picture(tmp_path / "a.jpg"))
    assert luma.shape == grey.shape and np.abs(luma - grey.astype(int)).max() <= 1
