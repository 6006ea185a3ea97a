"""Making models from Python."""

from lrtools.api.arguments import as_path
from lrtools.api.model import Model
from lrtools.formats.files import AnyPath
from lrtools.settings import checked
from lrtools.settings.front_end import Detector
from lrtools.subsystem.frames import Placement


def train(
    corpus: AnyPath,
    model: AnyPath,
    *,
    preset: AnyPath = "default",
    out_of_set: AnyPath | None = None,
    work_dir: AnyPath | None = None,
    max_hours: float | None = None,
    encoder: AnyPath | None = None,
    device: str = "cpu",
    detector: Detector = "trained",
    cmd: str | None = None,
    nj: int | None = None,
    seed: int = 0,
    skip_bad: bool = False,
    allow_commands: bool = False,
) -> Model:
    """Train on a corpus, write the file `model`, and return it loaded; as `lrtools train` does."""
    from lrtools.training.options import TrainingOptions
    from lrtools.training.run import train_model

    arguments = {
        "preset": preset,
        "out_of_set": out_of_set,
        "work_dir": work_dir,
        "max_hours": max_hours,
        "encoder": encoder,
        "device": device,
        "detector": detector,
        "cmd": cmd,
        "nj": nj,
        "seed": seed,
        "skip_bad": skip_bad,
        "allow_commands": allow_commands,
    }
    options = checked(arguments, TrainingOptions)
    trained = train_model(as_path(corpus, "corpus"), as_path(model, "model"), options)
    return Model(trained.model, Placement(options.device))


def adapt(
    model: AnyPath,
    corpus: AnyPath,
    new_model: AnyPath,
    *,
    encoder: AnyPath | None = None,
    device: str = "cpu",
    seed: int = 0,
    skip_bad: bool = False,
    allow_commands: bool = False,
) -> Model:
    """Fit a model to a corpus, write `new_model`, and return it loaded; as `lrtools adapt` does."""
    from lrtools.adaptation.options import AdaptationOptions
    from lrtools.adaptation.run import adapt_model

    arguments = {
        "encoder": encoder,
        "device": device,
        "seed": seed,
        "skip_bad": skip_bad,
        "allow_commands": allow_commands,
    }
    options = checked(arguments, AdaptationOptions)
    paths = as_path(model, "model"), as_path(corpus, "corpus"), as_path(new_model, "new_model")
    adapted = adapt_model(*paths, options)
    return Model(adapted.model, Placement(options.device, options.encoder))
