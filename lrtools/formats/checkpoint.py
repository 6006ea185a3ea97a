"""Reading a Whisper model in Hugging Face's layout. Only JSON and safetensors are read."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.files import open_input
from lrtools.frames.whisper.architecture import LANGUAGE_TOKENS, START, Architecture, Shapes

Parsed = TypeVar("Parsed")

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"

_FLOAT_TYPES = {"F16", "BF16", "F32", "F64"}
_TOKENS, _POSITIONS = "decoder.embed_tokens.weight", "decoder.embed_positions.weight"


class _Kind(msgspec.Struct):
    model_type: str = "unknown"
    activation_function: str = "gelu"
    quantization_config: Any = None


class _Config(msgspec.Struct):
    num_mel_bins: int
    d_model: int
    max_source_positions: int
    encoder_layers: int
    encoder_attention_heads: int
    encoder_ffn_dim: int
    decoder_layers: int = 0
    decoder_attention_heads: int = 1
    decoder_ffn_dim: int = 0
    decoder_start_token_id: int = 0
    vocab_size: int = 0
    max_target_positions: int = 0

    def __post_init__(self) -> None:
        heads = self.encoder_attention_heads, self.decoder_attention_heads
        if any(count < 1 or self.d_model % count for count in heads):
            raise ValueError("the attention heads do not divide d_model")


class _GenerationConfig(msgspec.Struct):
    lang_to_id: dict[str, int] = {}


class _ShardIndex(msgspec.Struct):
    weight_map: dict[str, str]


def _read_json(path: Path, kind: type[Parsed]) -> Parsed:
    with open_input(path) as stream:
        try:
            return msgspec.json.decode(stream.read(), type=kind)
        except msgspec.DecodeError as error:
            raise LrtoolsError(f"{path} is damaged ({error}); download it again") from error


def weight_files(folder: Path) -> list[str]:
    """The names of the files that hold the weights: one, or the shards that an index lists."""
    if (folder / WEIGHTS).is_file() or not (folder / SHARD_INDEX).is_file():
        return [WEIGHTS]
    return sorted(set(_read_json(folder / SHARD_INDEX, _ShardIndex).weight_map.values()))


def checkpoint_files(folder: Path) -> list[Path]:
    """Every file that `Checkpoint` reads."""
    needed = [folder / name for name in (CONFIG, *weight_files(folder))]
    if missing := [path.name for path in needed if not path.is_file()]:
        raise LrtoolsError(
            f"{folder} lacks {name_some(missing)}; give a folder with a whole Whisper model in "
            f"Hugging Face's layout: {CONFIG}, {GENERATION_CONFIG} and {WEIGHTS}"
        )
    optional = folder / GENERATION_CONFIG
    return [*needed, optional] if optional.is_file() else needed


def require_plain_whisper(folder: Path, name: str) -> None:
    """Judge a model by its configuration alone, which can be done before a long download."""
    kind = _read_json(folder / CONFIG, _Kind)
    if kind.model_type != "whisper":
        raise LrtoolsError(
            f"{name} is a {kind.model_type} model; give one of Whisper, such as openai/whisper-base"
        )
    if kind.quantization_config:
        raise LrtoolsError(f"{name} is quantised; give the model that it was made from")
    if kind.activation_function != "gelu":
        raise LrtoolsError(
            f"{name} has {kind.activation_function} in place of gelu; give an unaltered model"
        )


class Checkpoint(Mapping[str, np.ndarray]):
    """The network's `Weights` as float32, each read when it is asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        files = checkpoint_files(folder)
        require_plain_whisper(folder, str(folder))
        config = _read_json(folder / CONFIG, _Config)
        self._stored = self._open_weights()
        tokens = {}
        if folder / GENERATION_CONFIG in files and _TOKENS in self._stored:
            tokens = _read_json(folder / GENERATION_CONFIG, _GenerationConfig).lang_to_id
        languages = sorted(tokens, key=tokens.__getitem__)
        self.architecture = Architecture(
            num_bands=config.num_mel_bins,
            width=config.d_model,
            max_frames=config.max_source_positions,
            encoder_layers=config.encoder_layers,
            encoder_heads=config.encoder_attention_heads,
            encoder_inner_width=config.encoder_ffn_dim,
            decoder_layers=config.decoder_layers if languages else 0,
            decoder_heads=config.decoder_attention_heads,
            decoder_inner_width=config.decoder_ffn_dim,
            languages=tuple(token.strip("<|>") for token in languages),
        )
        encoder, decoder = self.architecture.encoder_shapes(), self.architecture.decoder_shapes()
        self._require_exactly("encoder.", encoder)
        self._excerpts: dict[str, np.ndarray] = {}
        if decoder:
            tables: Shapes = {
                _TOKENS: (config.vocab_size, config.d_model),
                _POSITIONS: (config.max_target_positions, config.d_model),
            }
            self._require_exactly("decoder.", decoder | tables)
            self._excerpts = self._read_excerpts(
                config.decoder_start_token_id, [tokens[language] for language in languages]
            )
        self._names = dict.fromkeys([*encoder, *decoder, *self._excerpts])

    def _open_weights(self) -> dict[str, Any]:
        """Each stored tensor, unread, by its name."""
        import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
        from safetensors import SafetensorError, safe_open

        stored: dict[str, Any] = {}
        for path in (self.folder / name for name in weight_files(self.folder)):
            try:
                file = safe_open(path, "numpy")
            except (SafetensorError, OSError) as error:
                raise LrtoolsError(
                    f"{path} is cut short or damaged ({error}); download it again"
                ) from error
            stored |= {key.removeprefix("model."): file.get_slice(key) for key in file.keys()}  # noqa: SIM118
        return stored

    def _require_exactly(self, prefix: str, shapes: Shapes) -> None:
        stored = {name: one for name, one in self._stored.items() if name.startswith(prefix)}
        if coded := [name for name, one in stored.items() if one.get_dtype() not in _FLOAT_TYPES]:
            raise LrtoolsError(
                f"{self.folder} is quantised ({coded[0]} is {stored[coded[0]].get_dtype()}); "
                "give the model that it was made from"
            )
        if unknown := sorted(stored.keys() - shapes.keys()):
            raise LrtoolsError(
                f"{self.folder} has weights that its {CONFIG} does not call for "
                f"({name_some(unknown, 2)}); give an unaltered model, with any adapters merged"
            )
        if missing := sorted(shapes.keys() - stored.keys()):
            raise LrtoolsError(
                f"{self.folder} is incomplete: it lacks {name_some(missing, 2)}; download it again"
            )
        for name, shape in shapes.items():
            if (found := tuple(stored[name].get_shape())) != shape:
                raise LrtoolsError(
                    f"{name} in {self.folder} has the shape {found}, but {CONFIG} calls for "
                    f"{shape}; give an unaltered Whisper model"
                )

    def _read_excerpts(self, start_token: int, language_tokens: list[int]) -> dict[str, np.ndarray]:
        def row(table: str, index: int) -> np.ndarray:
            if not 0 <= index < self._stored[table].get_shape()[0]:
                raise LrtoolsError(
                    f"{self.folder} has no token {index}; take all its files from one model"
                )
            return self._stored[table][index : index + 1].astype(np.float32)

        languages = np.concatenate([row(_TOKENS, token) for token in language_tokens])
        start = row(_TOKENS, start_token) + row(_POSITIONS, 0)
        return {f"{START}.weight": start, f"{LANGUAGE_TOKENS}.weight": languages}

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self._excerpts:
            return self._excerpts[name]
        return self._stored[name][:].astype(np.float32, copy=False)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def digest(self) -> str:
        """Of all that the network reads. How the files are named or sharded does not matter."""
        summary = hashlib.sha256(msgspec.json.encode(self.architecture))
        for name, values in self.items():
            if not np.isfinite(values).all():
                raise LrtoolsError(
                    f"{name} in {self.folder} holds values that are not finite; download it again"
                )
            summary.update(np.ascontiguousarray(values, "<f4").data)
        return summary.hexdigest()[:32]
