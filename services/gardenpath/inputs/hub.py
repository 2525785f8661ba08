"""Finds the files of a pretrained model, on the Hugging Face hub or in a folder, and pins them."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from gardenpath.errors import ForbiddenError, InputError, UnavailableError, nearest
from gardenpath.settings import fingerprint

ANY_MODEL = "*"
ANY_MODEL_OR_FOLDER = "**"
_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]
_LONGEST_TIMEOUT = 24 * 60 * 60


def allowed_source(model: str, environment: Mapping[str, str]) -> str:
    """GARDENPATH_MODELS lists `NAME`, `NAME@REVISION` or `ALIAS=SOURCE`, where a source may be a folder."""
    sources: dict[str, str] = {}
    for entry in environment.get("GARDENPATH_MODELS", "").replace(",", " ").split():
        alias, _, source = entry.rpartition("=")
        sources |= dict.fromkeys([alias] if alias else [source, source.partition("@")[0]], source)
    if ANY_MODEL_OR_FOLDER in sources or (ANY_MODEL in sources and not Path(model).is_absolute()):
        return sources.get(model, model)
    if model not in sources:
        raise ForbiddenError(f"this server's operator has not allowed the model {model!r}; {nearest(model, sources)}")
    return sources[model]


def pin(source: str) -> tuple[str, Path]:
    """What identifies the model for good, and its folder. Only an absolute path is taken as a folder."""
    if not Path(source).is_absolute():
        return _download(source)
    files = sorted(path for pattern in _FILES for path in Path(source).glob(pattern))
    if Path(source, "config.json") not in files:
        raise InputError(f"{source} is not a model's folder: it has no config.json")
    return f"folder:{fingerprint({path.name: _digest(path) for path in files})}", Path(source)


def _download(source: str) -> tuple[str, Path]:
    import huggingface_hub  # Slow to load, and most commands name no pretrained model.
    from huggingface_hub import constants, errors
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    # A timeout of years, set to wait for a slow mirror, overflows as the library connects. It ignores an argument.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _LONGEST_TIMEOUT)
    name, _, revision = source.partition("@")
    try:
        folder = Path(
            huggingface_hub.snapshot_download(
                name, revision=revision or None, allow_patterns=_FILES, ignore_patterns=["*/*"]
            )
        )
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise InputError(
            f"{source!r} is not a checkpoint that `ls` lists, a folder, or a model on the Hugging Face hub that is "
            "open to you (a gated one needs HF_TOKEN)"
        ) from error
    except (OSError, httpx.HTTPError) as error:
        raise UnavailableError(
            f"cannot download {source!r} from the Hugging Face hub ({type(error).__name__}); "
            "check its name and the network, or give a folder that holds it"
        ) from error
    return f"{name}@{folder.name}", folder


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
