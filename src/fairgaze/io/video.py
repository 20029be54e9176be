"""The frames of a video file or a camera, upright and with their times, and writing frames to a video."""

import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, VideoReformatter
from av.video.stream import VideoStream

from fairgaze.core.errors import InputError
from fairgaze.io.containers import is_cut_short
from fairgaze.io.luma import StudioLuma
from fairgaze.io.memory import reuse_freed_memory
from fairgaze.io.output import result_file
from fairgaze.io.pictures import require_size, upright
from fairgaze.io.unreadable import UnreadableError, cause_of, require_content

# Containers only: FFmpeg also opens playlists, which would make it read other files and addresses.
_OPENING = {"format_whitelist": "asf,avi,flv,matroska,mov,mpeg,mpegts,mxf,ogg", "protocol_whitelist": "file"}
# EXIF's orientation for the signs of a display matrix's a, b, c and d.
_ORIENTATIONS = {(-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4, (0, 1, 1, 0): 5}
_ORIENTATIONS |= {(0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8}
_SLOW_TO_RGB = ("yuv410p", "yuv420p10le")  # FFmpeg converts these much faster by way of the usual format
_WITH_LUMA = tuple(f"yuv{full}{chroma}p" for full in ("", "j") for chroma in ("420", "422", "444"))
_USUAL_RATE = 30
_REORDERED_FRAMES = 4  # the last frame stored is among the last few shown
_TICK = Fraction(1, 90_000)


class VideoFrame(NamedTuple):
    time: float
    """Seconds from the first frame; always later than the frame before."""
    picture: np.ndarray
    progress: float = 0.0
    """Roughly how much of the video is behind, from 0 to 1; 0 where the length is unknown."""
    luma: np.ndarray | None = None
    """(height, width), where it was asked for and the video holds it as such."""


class Keyframe(NamedTuple):
    number: int  # of frames stored before it
    position: int  # in the file, in bytes
    stamps: tuple[int, ...]  # when it is shown and decoded, as far as known, in the stream's ticks


def read_video(path: str, *, luma: bool = False, colour: bool = True) -> Generator[VideoFrame, None, None]:
    """Yield every frame that can be decoded; after the last, raise UnreadableError if others were lost.

    Without `colour`, a frame that has its `luma` has that as its `picture` too, which spares converting it.
    """
    reuse_freed_memory()
    with _opened(path) as (file, stream):
        yield from _timed_pictures(_decode(path, file, stream, file.demux()), stream, luma, colour)


def find_keyframes(path: str) -> tuple[list[Keyframe], int]:
    """Where decoding can start, and the number of frames, without decoding any. Nothing for an unreadable file."""
    keyframes, count = [], 0
    with suppress(UnreadableError), _opened(path) as (file, stream):
        for packet in file.demux(stream):
            if packet.size and not packet.is_discard:
                if packet.is_keyframe and packet.pos is not None:
                    stamps = tuple(stamp for stamp in (packet.pts, packet.dts) if stamp is not None)
                    keyframes.append(Keyframe(count, packet.pos, stamps))
                count += 1
        return keyframes, count
    return [], 0


def read_from_keyframe(path: str, start: Keyframe | None, *, luma: bool) -> Generator[VideoFrame, None, None]:
    """As `read_video` without `colour`, from a keyframe or the beginning. It raises at the first sign of damage."""
    reuse_freed_memory()
    with _opened(path) as (file, stream):
        frames = _decode(path, file, stream, file.demux(), strict=True)
        if start:
            first = next(frames)  # sets the clock and the orientation
            later = _decode(path, file, stream, _packets_from(start, file, stream), strict=True)
            frames = itertools.chain([first], itertools.dropwhile(lambda each: not each[0].key_frame, later))
        yield from itertools.islice(_timed_pictures(frames, stream, luma, colour=False), bool(start), None)


def video_length(path: str) -> float:
    """Seconds, as the header states them; else those of the frames."""
    with _opened(path) as (file, stream):
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        if file.duration:
            return file.duration / av.time_base
    return max(frame.time for frame in read_video(path))


@contextmanager
def _opened(path: str) -> Iterator[tuple[InputContainer, VideoStream]]:
    require_content(path)
    try:
        with av.open(f"file:{os.path.abspath(path)}", container_options=_OPENING, metadata_errors="replace") as file:
            stream = file.streams.best("video")
            if not isinstance(stream, VideoStream) or stream.codec_context is None:
                raise UnreadableError(path, "the file has no video that can be decoded")
            require_size(stream.width, stream.height, path)
            stream.codec_context.thread_count = 1  # files and their stretches are what gets spread over cores
            yield file, stream
    except av.FFmpegError as error:
        raise UnreadableError(path, f"not a video, damaged or cut short: {cause_of(error)}") from error


def _packets_from(start: Keyframe, file: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """None if it is not found. Some containers seek by the one stamp, and some by the other."""
    for stamp in start.stamps:
        file.seek(stamp, stream=stream)
        packets = file.demux()
        first = next((each for each in packets if each.stream is stream and (each.pos or 0) >= start.position), None)
        if first is not None and first.pos == start.position:
            return itertools.chain([first], packets)
    return iter(())


def _decode(
    path: str, file: InputContainer, stream: VideoStream, packets: Iterator[av.Packet], *, strict: bool = False
) -> Iterator[tuple[av.VideoFrame, float]]:
    size, frames, damaged = require_content(path), 0, 0
    position, end, ends_badly = 0, 0.0, False
    last_frames = deque[bool](maxlen=_REORDERED_FRAMES)  # whether the decoder had to patch each
    for packet in packets:
        if packet.pts is not None or packet.dts is not None:
            stamp = packet.pts if packet.pts is not None else packet.dts or 0
            end = max(end, (stamp + (packet.duration or 0)) * float(packet.time_base or 0))
        ends_badly = packet.is_corrupt if packet.size else ends_badly
        if packet.stream is not stream:  # sound counts only toward the length
            continue
        position = max(position, packet.pos or 0)
        try:
            decoded = stream.decode(packet)
        except av.FFmpegError:
            decoded, damaged = [], damaged + 1
        else:
            damaged += packet.is_corrupt
        if strict and (damaged or any(frame.is_corrupt for frame in decoded)):
            raise UnreadableError(path, "damaged")
        frames += len(decoded)
        for frame in decoded:
            last_frames.append(frame.is_corrupt)
            yield frame, position / size
    if not frames:
        raise UnreadableError(path, "damaged or cut short: no frame can be decoded")
    if (stated := _stated_length(file, stream)) > end + 0.5:
        raise UnreadableError(path, f"cut short: it ends after {end:.1f} of {stated:.1f} seconds")
    if is_cut_short(path, file.format.name):
        raise UnreadableError(path, f"cut short: the file breaks off after {frames:,} frames")
    if damaged := damaged or sum(last_frames) or int(ends_badly):
        raise UnreadableError(path, f"damaged or cut short: {damaged} of its frames cannot be decoded")


def _stated_length(file: InputContainer, stream: VideoStream) -> float:
    """The seconds that the header promises; 0 for formats whose length FFmpeg only estimates."""
    if file.format.name == "avi":  # FFmpeg shortens its duration to fit a cut file, but not its frame count
        return stream.frames * float(stream.time_base or 0)
    if file.format.name.startswith(("mov", "matroska")):
        return (file.duration or 0) / av.time_base
    return 0


def _timed_pictures(
    frames: Iterator[tuple[av.VideoFrame, float]], stream: VideoStream, luma: bool, colour: bool
) -> Iterator[VideoFrame]:
    step, is_avi = 1 / float(stream.guessed_rate or _USUAL_RATE), stream.container.format.name == "avi"
    stretch = stream.sample_aspect_ratio or 1
    simplifier, converter = VideoReformatter(), VideoReformatter()
    origin, seconds, orientation = None, -step, None
    for frame, progress in frames:
        if seconds < 0:
            orientation = _orientation(frame)
        if is_avi:  # it keeps only times of decoding, and FFmpeg's guesses at the others are shuffled by B-frames
            frame.pts = frame.dts
        stamp = frame.time
        if stamp is not None and (origin is None or stamp - origin < seconds - 1):  # the clock starts, or restarts
            origin = stamp - (seconds + step)
        if stamp is None or origin is None:
            seconds += step
        else:
            seconds = max(stamp - origin, seconds + 0.001, 0)
        grey = None
        if luma and stretch == 1 and frame.format.name in _WITH_LUMA:
            grey = _luma(frame, orientation)
            if not colour:
                yield VideoFrame(round(seconds, 6), grey, progress, grey)
                continue
        if frame.format.name in _SLOW_TO_RGB:
            frame = simplifier.reformat(frame, format="yuv420p", threads=1)
        rgb = converter.reformat(frame, width=round(frame.width * stretch), format="rgb24", threads=1).to_ndarray()
        yield VideoFrame(round(seconds, 6), upright(np.ascontiguousarray(rgb), orientation), progress, grey)


def _luma(frame: av.VideoFrame, orientation: int | None) -> np.ndarray:
    """The upright Y plane, copied only if it has to be turned."""
    plane = frame.planes[0]
    values = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]
    is_full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
    return upright(values, orientation).view(np.ndarray if is_full_range else StudioLuma)


def _orientation(frame: av.VideoFrame) -> int | None:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return None
    a, b, _, c, d = np.rint(np.frombuffer(bytes(matrix), np.int32)[:5] / 65536).clip(-1, 1).astype(int).tolist()
    return _ORIENTATIONS.get((a, b, c, d))


def read_camera(number: int) -> Generator[VideoFrame, None, None]:
    """Yield a camera's frames until it is unplugged. OpenCV, unlike FFmpeg, numbers cameras on every system."""
    camera = cv2.VideoCapture(number)
    try:
        delivered, bgr = camera.read()
        if not delivered:
            raise InputError(f"camera {number} cannot be opened; is it connected, allowed and not in use?")
        start, seconds = time.perf_counter(), 0.0
        while delivered:
            yield VideoFrame(seconds, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
            delivered, bgr = camera.read()
            seconds = round(max(time.perf_counter() - start, seconds + 0.001), 6)
    finally:
        camera.release()


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[float, np.ndarray], None]]:
    """Yield a function that adds a picture at a time in seconds to an H.264 video."""
    with result_file(path) as scratch, av.open(f"file:{scratch.absolute()}", "w", format="mp4") as file:
        stream = file.add_stream("libx264", rate=_USUAL_RATE, options={"preset": "veryfast", "crf": "20"})
        stream.codec_context.time_base = _TICK
        counter = itertools.count()

        def write(seconds: float, picture: np.ndarray) -> None:
            if not next(counter):
                stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])  # H.264 needs even sides
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = round(seconds / _TICK), _TICK
            file.mux(stream.encode(frame))

        yield write
        file.mux(stream.encode(None))
