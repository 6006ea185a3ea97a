"""The packets of one track, and how much of the track is missing between them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lrtools.audio.damage import MAX_SECONDS
from lrtools.audio.quirks import ogg_goes_on
from lrtools.audio.sources import Source

if TYPE_CHECKING:
    from av import AudioStream, Packet
    from av.container import InputContainer

LENGTH_TOLERANCE_SECONDS = 0.25  # A stated length may count the encoder's padding.
USUAL_PACKET_SECONDS = 0.02
TAG_MARKS = (b"ID3", b"TAG", b"APETAGEX")  # Tags stand between files that were joined.

_STATE_THEIR_LENGTH = {"mov", "matroska", "ogg", "avi", "asf", "flv", "flac", "ape", "wv", "tta"}
_BARE_STREAMS = {"mp3", "aac", "ac3", "eac3", "dts"}  # Packets alone, with no times
_NEVER_PAUSE = {"ogg", "flac"}
_BROADCAST = {"mpeg", "mpegts"}  # Their times jump where programmes were joined.
_MAX_FRAMING_BYTES = 64  # Between two packets of a whole Matroska or FLV file
_LONGEST_OGG_PACKET_SECONDS = 1.0
_MIN_GAP_SECONDS = 0.05  # Times are rounded, and Vorbis packets overlap.


def without_side_data(packet: "Packet") -> "Packet":
    """Its bytes alone, so that the decoder skips no samples on the word of a writer."""
    import av

    return av.Packet(bytes(packet))


def format_name(container: "InputContainer") -> str:
    return container.format.name.partition(",")[0]


def _start(packet: "Packet") -> float | None:
    return None if packet.pts is None else packet.pts * float(packet.time_base)


def _duration(packet: "Packet") -> float:
    return (packet.duration or 0) * float(packet.time_base)


class Packets:
    """Iterate over it, and answer each packet with `accept` or `reject`.

    FFmpeg skips what it cannot parse without telling its caller, so losses are inferred from the
    packets' times and from their places in the file.
    """

    def __init__(self, source: Source, container: "InputContainer", track: "AudioStream") -> None:
        self._source, self._container, self._track = source, container, track
        self.form = format_name(container)
        self._latest_end = 0.0  # Seconds, in any track
        self._next_byte: int | None = None  # Just after the latest packet
        self._broke_off = False
        self._good_bytes, self._good_seconds = 0, 0.0
        self._good_end: float | None = None  # The time at which the last good packet ends
        # Since that packet:
        self._bad_seconds, self._bad_bytes, self._skipped_bytes = 0.0, 0, 0

    def __iter__(self) -> Iterator["Packet"]:
        import av

        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                self._note_time(packet)
                if packet.pos is not None:
                    self._note_skip(self._next_byte or packet.pos, packet.pos)
                    self._next_byte = packet.pos + packet.size
                if packet.stream_index == self._track.index:
                    yield packet
        except av.FFmpegError:
            self._broke_off = True
        except IndexError:  # PyAV raises this at the end, if a track began midway.
            pass

    def _note_time(self, packet: "Packet") -> None:
        duration = _duration(packet)
        if self.form == "ogg":  # Its last packet is stretched over pages lost just before it.
            duration = min(duration, _LONGEST_OGG_PACKET_SECONDS)
        self._latest_end = max(self._latest_end, (_start(packet) or 0) + duration)

    def _note_skip(self, start: int, end: int) -> None:
        if end - start <= _MAX_FRAMING_BYTES:
            return
        if self.form not in _BARE_STREAMS or not self._source.read(start, 8).startswith(TAG_MARKS):
            self._skipped_bytes += end - start

    def reject(self, packet: "Packet") -> None:
        self._bad_seconds += _duration(packet) or USUAL_PACKET_SECONDS
        self._bad_bytes += packet.size

    def accept(self, packet: "Packet", seconds: float) -> float:
        """For a packet that decoded to `seconds`, the seconds that were lost just before it."""
        start = _start(packet)
        lost = max(self._bad_seconds, self._gap_before(start))
        self._bad_seconds, self._bad_bytes, self._skipped_bytes = 0.0, 0, 0
        if seconds:
            self._good_bytes += packet.size
            self._good_seconds += seconds
        if start is None and self._good_end is not None:
            start = self._good_end + lost
        self._good_end = None if start is None else start + (_duration(packet) or seconds)
        return lost

    def _gap_before(self, start: float | None) -> float:
        if self.form in _BARE_STREAMS:
            seconds_per_byte = self._good_seconds / max(self._good_bytes, 1)
            return (self._bad_bytes + self._skipped_bytes) * seconds_per_byte
        if start is None or self._good_end is None:
            return 0.0
        gap = start - self._good_end
        # A recorder may leave out its pauses, but then no bytes are skipped.
        is_pause = not (self._skipped_bytes or self._bad_bytes or self.form in _NEVER_PAUSE)
        is_join = self.form in _BROADCAST and gap > MAX_SECONDS
        return 0.0 if is_pause or is_join or gap < _MIN_GAP_SECONDS else gap

    def ended_early(self) -> bool:
        # Padding often follows an MP3's last frame, and it looks like a bad packet.
        may_end_badly = self.form == "mp3" and self._good_seconds > 0
        if self._broke_off or (self._bad_bytes and not may_end_badly):
            return True
        if self.form == "ogg" and ogg_goes_on(self._source, self._next_byte or 0):
            return True
        stated = (self._container.duration or 0) / 1e6 if self.form in _STATE_THEIR_LENGTH else 0
        return self._latest_end < stated - LENGTH_TOLERANCE_SECONDS
