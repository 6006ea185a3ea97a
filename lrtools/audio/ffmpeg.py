"""What soundfile does not read, streamed through FFmpeg's libraries by PyAV.

PyAV takes a tenth of a second to import, so each function imports it when it runs.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from lrtools.audio import notices
from lrtools.audio.damage import Damage, cut_short
from lrtools.audio.packets import (
    LENGTH_TOLERANCE_SECONDS,
    TAG_MARKS,
    USUAL_PACKET_SECONDS,
    Packets,
    format_name,
    without_side_data,
)
from lrtools.audio.sound import BLOCK_SAMPLES, Blocks, SequentialSound, join_blocks, unreadable
from lrtools.audio.sources import Source
from lrtools.errors import LrtoolsError

if TYPE_CHECKING:
    from av import AudioFrame, AudioResampler, AudioStream, Packet
    from av.container import InputContainer

# Only real containers: a playlist posing as audio would make FFmpeg open other files.
_FORMATS = (
    "mov,matroska,avi,aac,asf,amr,flv,mpeg,mpegts,ac3,eac3,dts,ogg,mp3,wav,w64,aiff,au,caf,flac,"
    "ape,wv,tta,rm,mxf,dss"
)
_SOUNDFILE_NAMES = {"mp3": "MPEG_LAYER_III", "mp2": "MPEG_LAYER_II"}
_AMR_PAUSE_BYTES = 6  # A packet this small says only that nobody speaks.
_AMR_PADDING_BITS = 0b1000_0011  # These are zero in a packet's first byte (RFC 4867, section 5.3).


def open_container(source: Source, form: str | None = None) -> "InputContainer":
    """`form` is FFmpeg's name for the format, if that is known already."""
    import av

    options = {"format_whitelist": _FORMATS}
    try:
        return av.open(source.open(), "r", format=form, options=options)
    except av.FFmpegError as error:
        cause = "it is not audio in a known format, or it is cut or damaged"
        raise LrtoolsError(
            f"{source.name} cannot be decoded ({cause}); replace the file or leave it out, "
            "or give --raw-format if it has no header"
        ) from error


def audio_tracks(container: "InputContainer") -> list["AudioStream"]:
    """Those that FFmpeg can decode."""
    tracks = [track for track in container.streams.audio if track.codec_context]
    return [one for one in tracks if one.codec_context.sample_rate and one.codec_context.channels]


def check_track(name: str, track: int | None, count: int) -> None:
    if track is not None and track not in range(count):
        raise LrtoolsError(
            f"{name} has {count} audio track(s), but track {track} is asked for; "
            "tracks are numbered from 0"
        )


def frame_samples(frame: "AudioFrame") -> np.ndarray:
    """Float32, samples x channels, with full scale at 1."""
    array = frame.to_ndarray()
    samples = array.T if frame.format.is_planar else array.reshape(frame.samples, -1)
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled = np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def _choose_track(name: str, tracks: list["AudioStream"], asked: int | None) -> "AudioStream":
    """By default the one that FFmpeg plays: marked as default, or else with most channels."""
    from av.stream import Disposition

    if not tracks:
        raise unreadable(name, "it has no audio track in a known coding")
    check_track(name, asked, len(tracks))
    if asked is not None:
        return tracks[asked]

    def preference(track: "AudioStream") -> tuple[bool, int]:
        return bool(track.disposition & Disposition.default), track.codec_context.channels

    chosen = max(tracks, key=preference)
    if len(tracks) > 1:
        labels = [f"{n} ({t.language})" if t.language else str(n) for n, t in enumerate(tracks)]
        notices.several_tracks.give(
            name,
            f"has {len(tracks)} audio tracks, and only track {tracks.index(chosen)} is used; "
            f"choose among {', '.join(labels)} with --track",
        )
    return chosen


def _stated_seconds(container: "InputContainer", track: "AudioStream") -> float | None:
    """The track's own length, where a header gives it. A film may outlast its sound."""
    form = format_name(container)
    if form in ("mov", "flac") and track.duration and track.time_base:
        return float(track.duration * track.time_base)
    if form == "matroska" and container.duration and len(container.streams) == 1:
        return container.duration / 1e6 if not container.start_time else None
    return None


class FfmpegSound(SequentialSound):
    """One audio track. `stated_length` is in samples, where the caller has read the header."""

    def __init__(
        self, source: Source, track: int | None, form: str | None = None, stated_length: int = 0
    ) -> None:
        self._source, self._form, self._stated_length = source, form, stated_length
        self._damage = Damage(source.name)
        self._resamplers: dict[tuple[int, str, str], AudioResampler] = {}
        container = open_container(source, form)
        chosen = _choose_track(source.name, audio_tracks(container), track)
        self._unread: InputContainer | None = container
        decoder = chosen.codec_context
        self._index, self._layout = chosen.index, decoder.layout
        seconds = _stated_seconds(container, chosen)
        length = None if seconds is None else round(seconds * decoder.sample_rate)
        super().__init__(source.name, decoder.sample_rate, decoder.channels, length)
        codec = decoder.codec.canonical_name
        self.coding = _SOUNDFILE_NAMES.get(codec, codec.upper())

    def decode(self) -> Blocks:
        container, self._unread = self._unread or open_container(self._source, self._form), None
        with container:
            pieces, count = [], 0
            for piece in self._pieces(container):
                pieces.append(piece)
                count += len(piece)
                if count >= BLOCK_SAMPLES:
                    yield self._block_of(pieces)
                    pieces, count = [], 0
            yield self._block_of(pieces)

    def close(self) -> None:
        super().close()
        if self._unread:
            self._unread.close()
        self._damage.warn()

    def _block_of(self, pieces: list[np.ndarray]) -> np.ndarray:
        block = np.ascontiguousarray(join_blocks(pieces, self.channels))
        if not np.isfinite(block).all():
            raise unreadable(self.name, "it holds NaN or infinity")
        return block

    def _pieces(self, container: "InputContainer") -> Iterator[np.ndarray]:
        """The samples of each packet, and silence for those that are lost."""
        import av

        track = next(t for t in container.streams.audio if t.index == self._index)
        packets = Packets(self._source, container, track)
        position = 0
        for number, packet in enumerate(packets):
            # The Opus header says how many samples to skip. Older WebM files state it wrongly.
            is_opus_start = number == 0 and self.coding == "OPUS"
            pieces = self._decode_packet(
                track, without_side_data(packet) if is_opus_start else packet
            )
            if pieces is None:
                packets.reject(packet)
                continue
            if lost := packets.accept(packet, sum(map(len, pieces)) / self.rate):
                pieces.insert(0, self._silence(position, lost))
            position += sum(map(len, pieces))
            yield from pieces
        with suppress(av.FFmpegError):
            for frame in track.codec_context.decode(None):  # What the decoder still holds
                position += len(piece := self._conform(frame))
                yield piece

        missing = max(0, self._stated_length - position) / self.rate
        tolerance = LENGTH_TOLERANCE_SECONDS if packets.form == "mp3" else 0
        if packets.ended_early() or (missing > tolerance and not self._damage):
            raise cut_short(self.name)
        if missing > tolerance:
            yield self._silence(position, missing)
        self._damage.check_share(position / self.rate)

    def _silence(self, position: int, seconds: float) -> np.ndarray:
        self._damage.add(position / self.rate, seconds)
        return np.zeros((round(seconds * self.rate), self.channels), np.float32)

    def _decode_packet(self, track: "AudioStream", packet: "Packet") -> list[np.ndarray] | None:
        """None if the packet is bad."""
        import av

        # The last packet of a CAF that states no length is short, and so it is marked.
        if packet.is_corrupt and not self._source.start.startswith(b"caff"):
            return None
        if self.coding.startswith("AMR"):
            if bytes(packet)[0] & _AMR_PADDING_BITS:
                return None
            if packet.size <= _AMR_PAUSE_BYTES:  # FFmpeg's decoder refuses these.
                count = round(USUAL_PACKET_SECONDS * self.rate)
                return [np.zeros((count, self.channels), np.float32)]
        try:
            frames = track.codec_context.decode(packet)
            if any(frame.is_corrupt for frame in frames):
                return None
            return [self._conform(frame) for frame in frames]
        except av.FFmpegError:
            return [] if bytes(packet).startswith(TAG_MARKS) else None

    def _conform(self, frame: "AudioFrame") -> np.ndarray:
        """The rate and the channels may change midway, as where recordings were joined."""
        import av

        if frame.sample_rate == self.rate and frame.layout.nb_channels == self.channels:
            return frame_samples(frame)
        change = (frame.sample_rate, frame.layout.name, frame.format.name)
        if change not in self._resamplers:
            self._resamplers[change] = av.AudioResampler("flt", self._layout, self.rate)
        frame.pts = None
        frames = self._resamplers[change].resample(frame)
        return join_blocks([frame_samples(each) for each in frames], self.channels)
