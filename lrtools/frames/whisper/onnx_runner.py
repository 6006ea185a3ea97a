"""Running the network's graph on the CPU."""

from collections.abc import Sequence

import numpy as np
import onnxruntime

from lrtools.frames.whisper.architecture import Architecture
from lrtools.frames.whisper.network import Outputs

INPUT = "spectrogram"
WEIGHTS_FILE = "weights.bin"


class OnnxRunner:
    # One window already keeps a core busy, and alone its result cannot depend on other windows.
    frames_per_batch = 0

    def __init__(self, architecture: Architecture, graph_path: str) -> None:
        self.architecture = architecture
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Windows run side by side instead.
        options.enable_mem_pattern = False  # It would keep a plan for each length of window.
        options.log_severity_level = 4  # Failures are raised as well.
        self._session = onnxruntime.InferenceSession(graph_path, options, ["CPUExecutionProvider"])

    def run(self, spectrograms: Sequence[np.ndarray], names: Sequence[str]) -> list[Outputs]:
        results = []
        for spectrogram in spectrograms:
            values = self._session.run(names, {INPUT: spectrogram[None]})
            results.append({name: value[0] for name, value in zip(names, values, strict=True)})
        return results
