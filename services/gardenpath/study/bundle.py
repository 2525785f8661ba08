"""A study with its inputs in the store, so that it can run where the user's files are not."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from gardenpath import settings
from gardenpath.errors import InputError
from gardenpath.inputs.datasets import locate, locate_one
from gardenpath.rpc.client import Services
from gardenpath.study.file import StudyFile
from gardenpath.study.models import model_reference
from gardenpath.v1.study_pb2 import Study

_PACKED = re.compile(r"([0-9a-f]{64})/input[.a-z0-9]{0,20}")


def pack(services: Services, file: StudyFile) -> str:
    """Returns the digest of a study file in which each file is `DIGEST/input.EXTENSION`."""
    study = settings.changed(
        file.study, models=[model_reference(services, one, file.folder) for one in file.study.models]
    )
    if sources := study.corpus.sources:
        parts = [
            settings.changed(one, file=str(path.resolve())) for one in sources for path in locate(one.file, file.folder)
        ]
        study.corpus.CopyFrom(settings.changed(study.corpus, sources=parts))
    for message, field in _files(study):
        path = locate_one(getattr(message, field), file.folder)
        extension = re.sub(r"[^.a-z0-9]", "", path.suffix.lower())[:20]
        setattr(message, field, f"{services.upload(path)}/input{extension}")
    as_json = json_format.MessageToDict(study, preserving_proto_field_name=True)
    return services.upload(json.dumps(as_json, ensure_ascii=False, sort_keys=True).encode())


def unpack(services: Services, digest: str, folder: Path) -> StudyFile:
    """Refuses a study that names any file but an uploaded one."""
    (folder / "study.yaml").write_bytes(services.download(digest))
    file = StudyFile(folder / "study.yaml")
    if any(Path(model).suffix == ".safetensors" for model in file.study.models):
        raise InputError("a detached study takes a checkpoint file only as `sha256:` and its digest")
    for message, field in _files(file.study):
        if not (packed := _PACKED.fullmatch(getattr(message, field))):
            raise InputError(f"a detached study takes only uploaded files, not {getattr(message, field)[:100]!r}")
        (folder / packed[1]).mkdir(exist_ok=True)
        with (folder / packed[0]).open("wb") as target:
            services.download_to(packed[1], target)
    return file


def _files(study: Study) -> Iterator[tuple[Any, str]]:
    places = [(message, "file") for message in (*study.corpus.sources, *study.surprisal, *study.measures)]
    fields: list[tuple[Any, str]] = [*places, *((measure, "stimuli") for measure in study.measures)]
    fields += [(contrast, "items") for contrast in (*study.contrasts, study.priming.contrast)]
    return ((message, field) for message, field in fields if getattr(message, field))
