"""What soundfile does not read, streamed through FFmpeg's libraries by PyAV.

PyAV takes a tenth of a second to import, so each function imports it when it runs.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lrtools.audio import notices
from lrtools.audio.damage import Damage, cut_short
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
_STATE_THEIR_LENGTH = {"mov", "matroska", "avi", "asf", "flv", "flac", "ape", "wv", "tta"}
_SKIP_DAMAGE_SILENTLY = {"matroska", "ogg", "flac"}  # Only a jump in the times shows it.
_SOUNDFILE_NAMES = {"mp3": "MPEG_LAYER_III", "mp2": "MPEG_LAYER_II"}
_TAG_MARKS = (b"ID3", b"TAG", b"APETAGEX")  # Between MP3 files that were joined
_MAX_FRAMING_BYTES = 64  # Between two packets of a whole Matroska file
_MIN_GAP_SECONDS = 0.015  # Times are rounded, and Vorbis packets overlap.
_LENGTH_TOLERANCE_SECONDS = 0.25  # A stated length may count the encoder's padding.
_USUAL_PACKET_SECONDS = 0.02
_AMR_PAUSE_BYTES = 6  # A packet this small says only that nobody speaks.


def open_container(source: Source, form: str | None = None) -> "InputContainer":
    """`form` is FFmpeg's name for the format, if that is known already."""
    import av

    options = {"format_whitelist": _FORMATS}
    try:
        return av.open(source.open(), "r", form, None, options, metadata_errors="replace")
    except av.FFmpegError as error:
        cause = "it is not audio in a known format, or it is cut or damaged"
        raise LrtoolsError(
            f"{source.name} cannot be decoded ({cause}); replace the file or leave it out, "
            "or give --raw-format if it has no header"
        ) from error


def audio_tracks(container: "InputContainer") -> list["AudioStream"]:
    """Those that FFmpeg can decode."""
    tracks = [track for track in container.streams.audio if track.codec_context]
    return [track for track in tracks if track.sample_rate and track.channels]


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
    chosen = max(tracks, key=lambda t: (bool(t.disposition & Disposition.default), t.channels))
    if len(tracks) > 1:
        labels = [f"{n} ({t.language})" if t.language else str(n) for n, t in enumerate(tracks)]
        notices.several_tracks.give(
            name,
            f"has {len(tracks)} audio tracks, and only track {tracks.index(chosen)} is used; "
            f"choose among {', '.join(labels)} with --track",
        )
    return chosen


def _format_name(container: "InputContainer") -> str:
    return container.format.name.partition(",")[0]


def _stated_seconds(container: "InputContainer", track: "AudioStream") -> float | None:
    """The track's own length, where a header gives it. A film may outlast its sound."""
    form = _format_name(container)
    if form in ("mov", "flac") and track.duration and track.time_base:
        return float(track.duration * track.time_base)
    if form == "matroska" and container.duration and len(container.streams) == 1:
        return container.duration / 1e6 if not container.start_time else None
    return None


def _without_container_delay(packet: "Packet") -> "Packet":
    """The Opus header says how many samples to skip. Older WebM writers state a wrong number."""
    import av

    bare = av.Packet(bytes(packet))
    bare.pts, bare.duration, bare.time_base = packet.pts, packet.duration, packet.time_base
    return bare


class _Packets:
    """The packets of one track, each with the seconds that the container lost before it."""

    def __init__(self, container: "InputContainer", track: "AudioStream") -> None:
        self._container, self._track = container, track
        self._form = _format_name(container)
        self._reached = 0.0  # Seconds, in any track
        self._broke_off = False

    def __iter__(self) -> Iterator[tuple["Packet", float]]:
        import av

        expected_time, expected_byte, skipped_bytes = None, 0, False
        try:
            for packet in self._container.demux():
                start = end = None
                if packet.pts is not None and packet.time_base:
                    tick = float(packet.time_base)
                    start, end = packet.pts * tick, (packet.pts + (packet.duration or 0)) * tick
                    self._reached = max(self._reached, end)
                if packet.pos is not None:
                    skipped_bytes |= packet.pos > expected_byte + _MAX_FRAMING_BYTES
                    expected_byte = packet.pos + packet.size
                if packet.stream.index != self._track.index or not packet.size:
                    continue
                gap = 0.0 if start is None or expected_time is None else start - expected_time
                # A Matroska recorder may leave out its pauses, but then no bytes are skipped.
                is_loss = self._form in _SKIP_DAMAGE_SILENTLY and gap > _MIN_GAP_SECONDS
                is_loss &= skipped_bytes or self._form != "matroska"
                yield packet, gap if is_loss else 0.0
                expected_time, skipped_bytes = end if packet.duration else None, False
        except av.FFmpegError:
            self._broke_off = True

    @property
    def ended_early(self) -> bool:
        if self._form not in _STATE_THEIR_LENGTH or not self._container.duration:
            return self._broke_off
        stated = self._container.duration / 1e6
        return self._broke_off or self._reached < stated - _LENGTH_TOLERANCE_SECONDS


class FfmpegSound(SequentialSound):
    """One audio track. `least_length` is the number of samples that it is known to have."""

    def __init__(
        self, source: Source, track: int | None, form: str | None = None, least_length: int = 0
    ) -> None:
        self._source, self._form, self._least_length = source, form, least_length
        self._damage = Damage(source.name)
        self._resamplers: dict[tuple[int, str, str], AudioResampler] = {}
        container = open_container(source, form)
        chosen = _choose_track(source.name, audio_tracks(container), track)
        self._unread: InputContainer | None = container
        self._index, self._layout = chosen.index, chosen.layout
        seconds = _stated_seconds(container, chosen)
        length = None if seconds is None else round(seconds * chosen.sample_rate)
        super().__init__(source.name, chosen.sample_rate, chosen.channels, length)
        codec = chosen.codec_context.codec.canonical_name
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
        track = next(t for t in container.streams.audio if t.index == self._index)
        packets = _Packets(container, track)
        position, lost = 0, 0.0  # Samples so far, and seconds lost since the last good packet
        for number, (packet, gap) in enumerate(packets):
            lost += gap
            if number == 0 and self.coding == "OPUS":
                packet = _without_container_delay(packet)
            pieces = self._decode_packet(track, packet)
            if pieces is None:
                lost += float((packet.duration or 0) * packet.time_base) or _USUAL_PACKET_SECONDS
                continue
            if lost and (position or not self._least_length):
                pieces.insert(0, self._silence(position, lost))
            lost = 0.0
            position += sum(map(len, pieces))
            yield from pieces
        for piece in self._decode_packet(track, None) or []:
            position += len(piece)
            yield piece

        # Tags and padding often follow an MP3's last frame, and they look like a bad packet.
        if packets.ended_early or (lost and not (position and _format_name(container) == "mp3")):
            raise cut_short(self.name)
        if (missing := self._least_length - position) > 0:
            if not self._damage:
                raise cut_short(self.name)
            yield self._silence(position, missing / self.rate)
        self._damage.check_share(position / self.rate)

    def _silence(self, position: int, seconds: float) -> np.ndarray:
        self._damage.add(position / self.rate, seconds)
        return np.zeros((round(seconds * self.rate), self.channels), np.float32)

    def _decode_packet(
        self, track: "AudioStream", packet: "Packet | None"
    ) -> list[np.ndarray] | None:
        """None if the packet is bad. With no packet, what the decoder still holds."""
        import av

        if packet is not None:
            # The last packet of a CAF that states no length is short, and so is marked.
            if packet.is_corrupt and self._form != "caf":
                return None
            if packet.size <= _AMR_PAUSE_BYTES and self.coding.startswith("AMR"):
                count = round(_USUAL_PACKET_SECONDS * self.rate)
                return [np.zeros((count, self.channels), np.float32)]
        try:
            return [self._conform(frame) for frame in track.codec_context.decode(packet)]
        except av.FFmpegError:
            return [] if packet is not None and bytes(packet).startswith(_TAG_MARKS) else None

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
