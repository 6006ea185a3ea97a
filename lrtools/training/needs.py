"""The disk, memory and time that training will need: the sum of what each part states."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lrtools.jobs.launcher import Launcher
from lrtools.jobs.runner import Runner
from lrtools.runtime.memory import describe_bytes
from lrtools.runtime.threads import num_threads
from lrtools.stages.classifier import classifier_needs
from lrtools.training.folds import NUM_FOLDS
from lrtools.training.shards import Shard
from lrtools.training.subsystems import SubsystemPlan

log = logging.getLogger(__name__)

_DECODING_SECONDS = 1 / 600  # Of one core, for a second of compressed audio
_CHANNEL_SECONDS = 1 / 400
_PROCESS_BYTES = 2.5e8  # Python, the libraries, and the audio and frames in hand
_PLAN_BYTES_PER_ENTRY = 2500
_SCORE_BYTES = 12  # As text
_HOURS_WORTH_A_CLUSTER = 1


@dataclass(frozen=True)
class Needs:
    disk: float
    shard_memory: float  # Of a job that makes frames or vectors
    pooling_memory: float
    classifier_memory: float
    plan_memory: float  # Of the process that drives the others
    shard_seconds: float  # Of one core, for the work that any number of jobs can share
    single_job_seconds: float  # The same, for the poolings' training and the classifiers

    def memory(self, num_workers: int) -> float:
        """The most that one machine holds at a time, if it does all the work."""
        jobs = num_workers * self.shard_memory, self.pooling_memory, self.classifier_memory
        return self.plan_memory + max(jobs)


def estimate_needs(shards: Sequence[Shard], subsystems: Sequence[SubsystemPlan]) -> Needs:
    pieces = [piece for shard in shards for piece in shard.pieces]
    sampled = [piece for shard in shards if shard.in_sample for piece in shard.pieces]
    count = sum(1 + len(piece.copies) for piece in pieces)
    num_taught = sum(1 + sum(copy.is_trained_on for copy in piece.copies) for piece in pieces)
    num_languages = len({piece.clip.language for piece in pieces})
    all_seconds = sum(piece.seconds_with_copies for piece in pieces)
    sample_seconds = sum(piece.seconds_with_copies for piece in sampled)
    changed_seconds = sum(c.seconds for piece in pieces for c in piece.copies if c.is_changed)

    cpu_seconds = _DECODING_SECONDS * sum(piece.seconds for piece in pieces)
    cpu_seconds += _CHANNEL_SECONDS * changed_seconds
    # The outputs of one encoder come from one pass, which costs what the dearest of them does.
    passes: dict[object, float] = {}
    disk = pooling_memory = classifier_memory = single_job_seconds = 0.0
    for subsystem in subsystems:
        frames, pooling = subsystem.frame_costs, subsystem.pooling.needs(subsystem.sample(sampled))
        shared = subsystem.source.shared_work or subsystem.source.settings
        passes[shared] = max(passes.get(shared, 0), frames.cpu_seconds)
        single_job_seconds += pooling.training_seconds
        cpu_seconds += all_seconds * frames.per_second * pooling.seconds_per_frame
        disk += pooling.disk + 4 * count * pooling.dimension
        if subsystem.stores_frames:
            disk += 4 * sample_seconds * frames.per_second * frames.dimension
        pooling_memory = max(pooling_memory, pooling.memory)
        for settings in subsystem.classifiers.values():
            sizes = num_taught, pooling.dimension, num_languages, NUM_FOLDS
            memory, seconds = classifier_needs(*sizes, settings)
            classifier_memory = max(classifier_memory, memory)
            single_job_seconds += seconds
            disk += _SCORE_BYTES * count * num_languages
    num_scores = count * num_languages * sum(len(one.classifiers) for one in subsystems)
    return Needs(
        disk,
        shard_memory=_PROCESS_BYTES + max(one.frame_costs.memory for one in subsystems),
        pooling_memory=_PROCESS_BYTES + pooling_memory,
        classifier_memory=_PROCESS_BYTES + classifier_memory,
        plan_memory=_PLAN_BYTES_PER_ENTRY * count + 4 * num_scores,
        shard_seconds=cpu_seconds + all_seconds * sum(passes.values()),
        single_job_seconds=single_job_seconds,
    )


def _describe_time(seconds: float) -> str:
    if seconds > 2 * 3600:
        return f"{seconds / 3600:.0f} hours"
    return f"{max(1, round(seconds / 60))} minute(s)"


def announce(needs: Needs, work: Path, runner: Runner) -> None:
    num_jobs = runner.num_jobs if runner.launcher else None
    cores = Launcher.parse(runner.launcher).cores if runner.launcher else num_threads()
    seconds = needs.shard_seconds / (num_jobs or cores) + needs.single_job_seconds / cores
    log.info(
        "this needs about %s of disk in %s, %s of memory, and %s on %s",
        describe_bytes(needs.disk),
        work,
        describe_bytes(needs.memory(1 if num_jobs else num_threads())),
        _describe_time(seconds),
        f"{num_jobs} job(s)" if num_jobs else f"{num_threads()} core(s)",
    )
    if not num_jobs and seconds > 3600 * _HOURS_WORTH_A_CLUSTER:
        log.info("to finish sooner, use a cluster with --cmd and --nj, or give --max-hours")
