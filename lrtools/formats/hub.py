"""Fetching a Whisper model from Hugging Face, through that site's own client and cache."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.formats import checkpoint

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Release:
    revision: str
    digest: str
    megabytes: int


# These need no look-up, so once they are downloaded no command waits for the network.
RELEASES = {
    "openai/whisper-tiny": Release(
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "170facc6aa57efa0715540e84cef615f", 151
    ),
    "openai/whisper-base": Release(
        "e37978b90ca9030d5170a5c07aadb050351a65bb", "38bf7339824374bf4682c0ebd9150480", 290
    ),
    "openai/whisper-small": Release(
        "973afd24965f72e36ca33b3055d56a652f456b4d", "8cd4545cb373e631dcc322ae574c6298", 967
    ),
}


class OfflineError(LrtoolsError):
    """A model is not on this machine, and Hugging Face cannot be reached."""


def _explain(name: str, revision: str | None, error: BaseException) -> LrtoolsError:
    from huggingface_hub import errors

    status = getattr(getattr(error, "response", None), "status_code", None)
    cause = str(error).strip().partition("\n")[0]
    if isinstance(error, errors.GatedRepoError):
        return LrtoolsError(
            f"{name} is gated; accept its terms at https://huggingface.co/{name}, "
            "and sign in with: hf auth login"
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return LrtoolsError(
            f"{name} has no revision {revision} on Hugging Face; check it, "
            "or give a folder that holds those weights with --encoder"
        )
    if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
        return LrtoolsError(
            f"{name} is no folder, and Hugging Face shows no such model; check the name, "
            "and if the model is private, sign in with: hf auth login"
        )
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
        return LrtoolsError(
            f"cannot store {name} ({cause}); set HF_HOME to a writable folder with room"
        )
    return OfflineError(
        f"{name} is not on this machine, and Hugging Face cannot be reached; connect, "
        "or copy the model here from another machine and give its folder with --encoder"
    )


def _fetch(name: str, file: str, revision: str | None) -> Path | None:
    """The file in the client's cache, or None if the model has no such file."""
    import huggingface_hub as client
    from huggingface_hub import errors

    try:
        if client.try_to_load_from_cache(name, file, revision=revision) is None:
            # With no network this fails at once, where a download would try for half a minute.
            with suppress(errors.EntryNotFoundError):
                client.get_hf_file_metadata(client.hf_hub_url(name, file, revision=revision))
        return Path(client.hf_hub_download(name, file, revision=revision))
    except errors.LocalEntryNotFoundError as error:
        # The cause may be a refusal by the site, and not the lack of a network.
        raise _explain(name, revision, error.__cause__ or error) from error
    except errors.EntryNotFoundError:
        return None
    except Exception as error:  # The client raises its HTTP library's errors too.
        raise _explain(name, revision, error) from error


def _announce(name: str) -> None:
    from huggingface_hub.constants import HF_HUB_CACHE

    size = f" ({RELEASES[name].megabytes} MB)" if name in RELEASES else ""
    log.info(
        "downloading %s%s from Hugging Face to %s; this is done once", name, size, HF_HUB_CACHE
    )


def download(name: str, revision: str | None) -> Path:
    """The folder of the model's files, which is named for their commit."""
    from huggingface_hub import try_to_load_from_cache

    config = _fetch(name, checkpoint.CONFIG, revision)
    if config is None:
        raise LrtoolsError(
            f"{name} has no {checkpoint.CONFIG}; give a Whisper model, such as openai/whisper-base"
        )
    folder, commit = config.parent, config.parent.name
    checkpoint.require_plain_whisper(folder, name)
    if not all((folder / file).is_file() for file in checkpoint.weight_files(folder)):
        _announce(name)
        if not (
            _fetch(name, checkpoint.WEIGHTS, commit) or _fetch(name, checkpoint.SHARD_INDEX, commit)
        ):
            raise LrtoolsError(
                f"{name} has no weights in safetensors, the only form that is read; "
                "save it with transformers' save_pretrained, and give that folder"
            )
        for shard in checkpoint.weight_files(folder):
            _fetch(name, shard, commit)
    # The client remembers that a model lacks this file, and then there is no need to ask.
    if try_to_load_from_cache(name, checkpoint.GENERATION_CONFIG, revision=commit) is None:
        _fetch(name, checkpoint.GENERATION_CONFIG, commit)
    return folder
