"""Live streams: how soon they are right, whether stopping early is honest, and what they cost.

python -m benchmarks.live MODEL CORPUS
"""

import time
from collections import defaultdict
from collections.abc import Iterator

import click
import numpy as np

import lrtools
from lrtools.audio.decode import open_sound
from lrtools.audio.mono import mono_blocks
from lrtools.corpora.layouts import read_corpus
from lrtools.report.display import format_table
from lrtools.runtime.threads import set_num_threads

CHUNKS_PER_SECOND = 50
CHOICES_PER_CALL = 50
SPEECH_LIMITS = (1.5, 2.5, 4, 6, 9, 14)
THRESHOLDS = (0.8, 0.9, 0.95, 0.99)

Call = tuple[str, np.ndarray]  # The language and the samples
Course = tuple[np.ndarray, np.ndarray]  # Probabilities (answers x languages) and seconds of speech


def make_calls(
    corpus: str, split: str, languages: tuple[str, ...], count: int, seconds: float, rate: int
) -> Iterator[Call]:
    """A call is the start of one speaker's clips, end to end."""
    by_speaker = defaultdict(list)
    for clip in read_corpus(corpus, False):
        if clip.split == split and clip.language in languages:
            by_speaker[clip.language, clip.speaker or clip.key].append(clip.utterance)
    speakers = sorted(by_speaker)
    for index in np.random.default_rng(0).permutation(len(speakers))[:count]:
        blocks = []
        for utterance in by_speaker[speakers[index]]:
            with open_sound(utterance.recording) as sound:
                blocks += mono_blocks(sound, utterance, rate)
        yield speakers[index][0], np.concatenate(blocks)[: round(seconds * rate)]


def stream_call(
    model: lrtools.Model, samples: np.ndarray, rate: int
) -> list[lrtools.Identification]:
    """Each new answer."""
    stream, size = model.stream(rate), rate // CHUNKS_PER_SECOND
    answers = [stream.feed(samples[start : start + size]) for start in range(0, len(samples), size)]
    answers.append(stream.close())
    return list(
        {answer.speech_seconds: answer for answer in answers if answer.probabilities}.values()
    )


def among(
    count: int,
    language: str,
    answers: list[lrtools.Identification],
    languages: tuple[str, ...],
    rng: np.random.Generator,
) -> Iterator[Course]:
    """The call's course for random choices of `--languages`. The true language comes first."""
    others = [name for name in languages if name != language]
    seconds = np.array([answer.speech_seconds for answer in answers])
    for _ in range(CHOICES_PER_CALL if count < len(languages) else 1):
        chosen = [language, *rng.choice(others, count - 1, replace=False)]
        values = np.array([[answer.probabilities[name] for name in chosen] for answer in answers])
        yield values / values.sum(axis=1, keepdims=True), seconds


def accuracy_table(courses: list[Course]) -> str:
    """The last answer within each limit, or the first answer if it came later."""
    rows = [["limit (s)", "mean speech (s)", "right"]]
    for limit in SPEECH_LIMITS:
        outcomes = []
        for probabilities, seconds in courses:
            index = max(0, np.count_nonzero(seconds <= limit) - 1)
            outcomes.append((seconds[index], probabilities[index].argmax() == 0))
        speech, right = np.mean(outcomes, axis=0)
        rows.append([f"{limit:g}", f"{speech:.1f}", f"{right:.1%}"])
    return format_table(rows)


def stopping_table(courses: list[Course]) -> str:
    """Calls that stop at a threshold, beside calls that are heard out and end above it."""
    rows = [["threshold", "answer", "share", "mean speech (s)", "stated", "right"]]
    for threshold in THRESHOLDS:
        outcomes = defaultdict(list)
        for probabilities, seconds in courses:
            top, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == 0
            sure = np.flatnonzero(top >= threshold)
            if len(sure):
                outcomes["first"].append((seconds[sure[0]], top[sure[0]], is_right[sure[0]]))
            if top[-1] >= threshold:
                outcomes["last"].append((seconds[-1], top[-1], is_right[-1]))
        for name, found in outcomes.items():
            speech, stated, right = np.mean(found, axis=0)
            share = len(found) / len(courses)
            rows.append(
                [
                    f"{threshold}",
                    name,
                    f"{share:.0%}",
                    f"{speech:.1f}",
                    f"{stated:.1%}",
                    f"{right:.1%}",
                ]
            )
    return format_table(rows)


@click.command()
@click.argument("model_name", metavar="MODEL")
@click.argument("corpus")
@click.option("--split", default="eval")
@click.option("--calls", "num_calls", default=1000, help="The most speakers to take.")
@click.option("--seconds", default=40.0, help="The longest call.")
@click.option("--rate", default=8000, help="The sample rate of the calls.")
def main(
    model_name: str, corpus: str, split: str, num_calls: int, seconds: float, rate: int
) -> None:
    """Stream each speaker of CORPUS as a call, in chunks of 20 ms, on one core."""
    set_num_threads(1)
    model, rng = lrtools.load_model(model_name), np.random.default_rng(0)
    calls = list(make_calls(corpus, split, model.languages, num_calls, seconds, rate))
    joined = np.concatenate([samples for _, samples in calls])

    start = time.process_time()
    streamed = [(language, stream_call(model, samples, rate)) for language, samples in calls]
    per_core = len(joined) / rate / (time.process_time() - start)
    click.echo(
        f"{len(calls)} calls of {len(joined) / rate / len(calls):.1f} s on average: {per_core:.1f} at once per core"
    )
    long_call, start = joined[: 180 * rate], time.process_time()
    stream_call(model, long_call, rate)
    per_core = len(long_call) / rate / (time.process_time() - start)
    click.echo(f"One call of {len(long_call) / rate:.0f} s: {per_core:.1f} at once per core")

    for count in (min(5, len(model.languages)), len(model.languages)):
        courses = [
            course
            for language, answers in streamed
            if answers
            for course in among(count, language, answers, model.languages, rng)
        ]
        click.echo(
            f"\nAmong {count} languages\n{accuracy_table(courses)}\n\n{stopping_table(courses)}"
        )


if __name__ == "__main__":
    main()
