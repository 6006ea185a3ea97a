"""Opening a recording with the decoder that suits it."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import soundfile

from lrtools.audio import quirks, sphere
from lrtools.audio.damage import cut_short
from lrtools.audio.ffmpeg import FfmpegSound, audio_tracks, check_track, open_container
from lrtools.audio.headerless import open_headerless, raw_format_of
from lrtools.audio.opus import OpusSound, is_plain_opus
from lrtools.audio.plain_wav import open_plain_wav
from lrtools.audio.raw_formats import RATES
from lrtools.audio.sndfile import File, SeekableSound, UnseekableSound, header_claims_more
from lrtools.audio.sound import Sound, unreadable
from lrtools.audio.sources import Content, Source, Stream, locate
from lrtools.errors import LrtoolsError
from lrtools.utterance import Recording

__all__ = ["RATES", "Sound", "has_audio_header", "measure", "open_sound"]

_CHUNKED_FORMATS = {"WAV", "WAVEX", "RF64", "AIFF", "AU", "CAF"}


def _sphere_header(source: Source) -> sphere.SphereHeader | None:
    if not source.start.startswith(sphere.MARK):
        return None
    try:
        return sphere.SphereHeader.parse(source.read(0, sphere.MAX_HEADER_BYTES))
    except ValueError as error:
        raise unreadable(source.name, error) from error


def _open_sphere(source: Source, header: sphere.SphereHeader) -> Sound:
    try:
        if not header.suits_libsndfile:
            wav = sphere.to_wav(source.read(0, source.size))
            source = Source.of_file(source.name, io.BytesIO(wav))
        file = File.of_source(source)
    except (ValueError, soundfile.LibsndfileError) as error:
        raise unreadable(source.name, getattr(error, "error_string", error)) from error
    # libsndfile takes no notice of the header's length, and reads to the end of the file.
    length = file.frames if header.length is None else header.length
    if file.frames < length:
        raise cut_short(source.name)
    return SeekableSound(source, file, length)


def _is_cut(source: Source, file: File) -> bool:
    if file.format == "W64":
        return quirks.is_cut_w64(source)
    return file.format in _CHUNKED_FORMATS and header_claims_more(source, file.frames)


def _needs_ffmpeg(source: Source, file: File) -> bool:
    """Whether libsndfile would stop early, or could not tell damage from the end."""
    if file.format == "OGG":
        return quirks.has_several_ogg_streams(source) or not file.states_length
    if file.format == "MP3":
        return not quirks.states_mp3_length(source)
    if file.format == "CAF":
        return not file.frames  # It was written to a pipe.
    return not file.states_length


def _open_with_header(source: Source, track: int | None) -> Sound:
    if plain := open_plain_wav(source):
        return plain
    if header := _sphere_header(source):
        return _open_sphere(source, header)
    if quirks.claims_no_samples(source.start):
        source = source.altered(start=quirks.with_open_end(source.start))
    if quirks.is_cut_ogg(source):
        raise cut_short(source.name)
    if quirks.is_joined_mp3(source):
        return FfmpegSound(source, track, "mp3")
    try:
        file = File.of_source(source)
    except soundfile.LibsndfileError:
        return FfmpegSound(source, track)
    if _is_cut(source, file):
        raise cut_short(source.name)
    if _needs_ffmpeg(source, file):
        with file:
            return FfmpegSound(source, track, file.format.lower())
    if not file.can_seek:
        return UnseekableSound(source.name, file, source)
    if file.subtype == "OPUS" and is_plain_opus(source.start):
        with file:
            return OpusSound(source, file.samplerate, file.channels, file.frames)
    return SeekableSound(source, file, file.frames)


def _open_live(stream: Stream) -> Sound:
    if quirks.claims_no_samples(stream.start):
        stream = replace(stream, start=quirks.with_open_end(stream.start))
    try:
        return UnseekableSound(stream.name, File(stream.to_pipe()))
    except soundfile.LibsndfileError as error:
        raise unreadable(stream.name, error.error_string) from error


def _choose_decoder(
    recording: Recording, source: Source | Stream, live: bool, stack: ExitStack
) -> Sound:
    if not source.start:
        raise unreadable(source.name, "it is empty")
    name = "" if recording.is_command else source.name  # A command has no suffix.
    raw = raw_format_of(name, source.start, recording.raw_format)
    if isinstance(source, Stream):
        if live and raw:
            return open_headerless(source, raw)
        if live and quirks.suits_a_pipe(source.start):
            return _open_live(source)
        source = source.to_source(stack)
    return open_headerless(source, raw) if raw else _open_with_header(source, recording.track)


def _open(recording: Recording, source: Source | Stream, live: bool, stack: ExitStack) -> Sound:
    sound = _choose_decoder(recording, source, live, stack)
    stack.callback(sound.close)
    if not isinstance(sound, FfmpegSound):
        check_track(sound.name, recording.track, 1)
    if sound.rate not in RATES:
        raise unreadable(sound.name, f"its rate of {sound.rate} Hz is outside 1 to 768 kHz")
    return sound


@contextmanager
def open_sound(
    recording: Recording, live: bool = False, content: Content | None = None
) -> Iterator[Sound]:
    """With `live`, a stream is decoded as it arrives, if its format allows that.

    `content` is the bytes of a file or a binary file object, which is read from where it stands
    and left open. The recording's location is then only a name for messages.
    """
    with ExitStack() as stack:
        yield _open(recording, locate(recording, content, stack), live, stack)


def measure(recording: Recording) -> float:
    """Seconds, from the header where there is one to read."""
    with ExitStack() as stack:
        source = locate(recording, None, stack)
        header = _sphere_header(source) if isinstance(source, Source) else None
        if header and header.length:  # This spares decoding shorten.
            return header.length / header.numbers["sample_rate"]
        sound = _open(recording, source, False, stack)
        return sound.seconds or sum(map(len, sound.read(0, None))) / sound.rate


def has_audio_header(path: str) -> bool:
    """Whether a file starts as audio does. It may still prove to be cut or damaged."""
    with open(path, "rb") as file:
        source = Source.of_file(path, file)
        if source.start.startswith(sphere.MARK) or source.start[8:12] == b"WAVE":
            return True
        try:
            if not source.start.startswith(b"\xff"):  # libsndfile takes UTF-16 text for MP3.
                with File.of_source(source):
                    return True
        except soundfile.LibsndfileError:
            pass
        try:
            with open_container(source) as container:
                return bool(audio_tracks(container))
        except LrtoolsError:
            return False
