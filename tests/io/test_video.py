from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from fairgaze import InputError
from fairgaze.io.luma import full_range
from fairgaze.io.video import read_video, video_writer
from tests import spots

STILL = spots.picture((40, 30))
NOISE = list(np.random.default_rng(0).integers(0, 255, (100, 48, 64, 3), np.uint8))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_variable_rates_and_dropped_frames_keep_their_times(tmp_path, suffix):
    stamps = [0, 40, 80, 400, 440, 2000, 2040]
    path = spots.film(tmp_path / f"a:b.{suffix}", [STILL] * 7, stamps, "mpeg4" if suffix == "avi" else "libx264")
    assert [frame.time for frame in read_video(path)] == pytest.approx(np.divide(stamps, 1000))


def test_time_starts_at_the_first_frame(tmp_path):
    path = spots.film(tmp_path / "a.mkv", [STILL] * 3, [5000, 5040, 5080])
    assert [frame.time for frame in read_video(path)] == [0, 0.04, 0.08]


def test_time_goes_on_where_the_clock_restarts(tmp_path):
    path = Path(spots.film(tmp_path / "a.ts", [STILL] * 50))
    path.write_bytes(path.read_bytes() * 2)
    times = []
    with pytest.raises(InputError, match="damaged"):  # the join breaks the packets' count
        times.extend(frame.time for frame in read_video(str(path)))
    assert len(times) == 100 and min(np.diff(times)) > 0 and times[-1] == pytest.approx(3.96, abs=0.05)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phones_rotation_flag(tmp_path, turns, mirrored):
    # The flag says: turn anticlockwise, then mirror.
    stored = np.rot90(STILL[:, ::-1] if mirrored else STILL, -turns)
    path = spots.film(
        tmp_path / "a.mov", [stored] * 2, prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored)
    )
    for frame in read_video(path):
        assert np.abs(frame.picture.astype(int) - STILL).mean() < 2


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    (frame,) = read_video(spots.film(tmp_path / "a.mp4", [STILL], prepare=widen))
    assert frame.picture.shape == (120, 480, 3)


@pytest.mark.parametrize("layout", ["yuv410p", "yuv420p10le", "yuv444p", "bgr0"])
def test_other_pixel_formats_keep_their_colours(tmp_path, layout):
    flat = np.full((48, 64, 3), (200, 120, 60), np.uint8)
    path = spots.film(tmp_path / "a.mkv", [flat], codec="ffv1", prepare=lambda s: setattr(s, "pix_fmt", layout))
    (frame,) = read_video(path)
    assert np.abs(frame.picture.astype(int) - flat).max() <= 3


def test_metadata_that_is_not_utf8(tmp_path):
    path = Path(
        spots.film(
            tmp_path / "a.avi", [STILL] * 3, codec="mpeg4", prepare=lambda s: s.container.metadata.update(title="QQQQ")
        )
    )
    assert b"QQQQ" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"QQQQ", b"\xd5\xa3\xd1\xff"))
    assert len(list(read_video(str(path)))) == 3


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_cut_short_file_gives_its_frames_and_then_says_so(tmp_path, suffix):
    path = Path(spots.film(tmp_path / f"a.{suffix}", NOISE, codec="mpeg4", movflags="faststart"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    frames = []
    with pytest.raises(InputError, match=r"cut short: it ends after \d\.\d of 4\.0 seconds"):
        frames.extend(read_video(str(path)))
    assert 30 < len(frames) < 80


@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [
        ("mp4", "mpeg4", {"movflags": "frag_keyframe+empty_moov"}),
        ("mkv", "mpeg4", {}),
        ("webm", "libvpx", {"live": "1"}),  # as a browser records
        ("avi", "mpeg4", {}),
        ("wmv", "wmv2", {}),
        ("flv", "flv", {}),
        ("ts", "libx264", {}),
        ("m2ts", "libx264", {}),
        ("mpg", "mpeg2video", {}),
        ("ogv", "libvpx", {}),
        ("mxf", "mpeg2video", {}),
    ],
)
def test_any_container_shows_even_a_small_cut(tmp_path, suffix, codec, options):
    path = tmp_path / f"a.{suffix}"
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, rate=25, width=64, height=48)
        for pixels in NOISE[:40]:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        file.mux(stream.encode(None))
    assert len(list(read_video(str(path)))) == 40
    whole = path.read_bytes()
    for kept in (0.53, 0.91):
        path.write_bytes(whole[: int(len(whole) * kept)])
        frames = []
        with pytest.raises(InputError, match="cut short"):
            frames.extend(read_video(str(path)))
        assert frames


def test_longer_sound_is_not_a_cut(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        video, sound = file.add_stream("mpeg4", rate=25), file.add_stream("pcm_s16le", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), layout="mono")
        silence.sample_rate, silence.pts = 8000, 0
        file.mux([*video.encode(av.VideoFrame.from_ndarray(STILL)), *video.encode(None), *sound.encode(silence)])
    assert len(list(read_video(str(tmp_path / "a.mkv")))) == 1


def test_a_playlist_is_not_followed(tmp_path):
    spots.film(tmp_path / "other.mp4", [STILL])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a video"):
        list(read_video(str(tmp_path / "a.mp4")))


def test_writing_keeps_times_and_takes_odd_sizes(tmp_path):
    times = [0, 0.001, 0.034, 0.9, 0.95]
    with video_writer(tmp_path / "a.mp4") as write:
        for time in times:
            write(time, spots.picture((40, 30), size=(61, 83)))
    assert [frame.time for frame in read_video(str(tmp_path / "a.mp4"))] == pytest.approx(times, abs=1e-4)


def test_b_frames_in_an_avi_keep_even_times(tmp_path):
    path = spots.film(tmp_path / "a.avi", [STILL] * 25, prepare=lambda stream: stream.options.update(preset="medium"))
    assert [frame.time for frame in read_video(path)] == pytest.approx(np.arange(25) / 25)


@pytest.mark.parametrize(("codec", "name", "pixels"), [("libx264", "a.mp4", "yuv420p"), ("mjpeg", "a.avi", "yuvj420p")])
def test_the_luma_is_the_pictures_grey_in_either_range(tmp_path, codec, name, pixels):
    ramp = np.broadcast_to(np.linspace(0, 255, 250).astype(np.uint8)[None, :, None], (60, 250, 3))
    film = spots.film(
        tmp_path / name, [ramp] * 2, codec=codec, prepare=lambda stream: setattr(stream, "pix_fmt", pixels)
    )
    for both, alone in zip(read_video(film, luma=True), read_video(film, luma=True, colour=False), strict=True):
        assert np.array_equal(both.luma, alone.picture) and both.picture.shape == ramp.shape
        assert np.abs(full_range(both.luma) - ramp[..., 0].astype(int)).max() <= 4
