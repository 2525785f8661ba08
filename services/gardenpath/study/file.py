"""Reads a study file. The schema, not YAML's guesswork, decides each value's type: `no` can be Norwegian."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from google.protobuf.message import Message

from gardenpath import settings
from gardenpath.errors import InputError, nearest
from gardenpath.inputs.text import read_text
from gardenpath.settings import SettingError
from gardenpath.v1 import options_pb2
from gardenpath.v1.study_pb2 import Study

MAX_CHARACTERS = 200_000
MAX_VALUES = 100_000
"""Aliases let a short file hold very many."""


class StudyFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.parent
        self.text = read_text(path)
        self.study = Study()
        self._lines: dict[str, int] = {}
        self._values = 0
        if len(self.text) > MAX_CHARACTERS:
            raise InputError(f"{path}: a study file may have {MAX_CHARACTERS:,} characters at the most")
        try:
            root = yaml.compose(self.text.replace("\u00a0", " "), yaml.BaseLoader)
            with self.at(""):
                self._fill(self.study, root, "")
                settings.check(self.study)
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from error
        except yaml.YAMLError as error:
            raise InputError(f"{path}: not valid YAML: {error}") from error
        except RecursionError as error:
            raise InputError(f"{path}: nested too deeply") from error

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Gives an error within the block the file, line and key that it concerns."""
        try:
            yield
        except InputError as error:
            named = isinstance(error, SettingError)
            place = error.path if isinstance(error, SettingError) else key
            while place and place not in self._lines:
                place = re.sub(r"(\[\d+\]|\.?[^.]*)$", "", place, count=1)
            line = f", line {self._lines[place]}" if place else ""
            raise InputError(f"{self.path}{line}: {'' if named or not key else f'{key}: '}{error}") from error

    def _fill(self, message: Message, node: yaml.Node | None, path: str) -> None:
        fields = {
            field.name: field
            for field in message.DESCRIPTOR.fields
            if not field.GetOptions().HasExtension(options_pb2.internal)
        }
        for key, (line, value) in self._entries(node, path).items():
            place = f"{path}.{key}".lstrip(".")
            self._lines[place] = line
            field = fields.get(key.lower().replace("-", "_"))
            if field is None:
                raise SettingError(place, f"there is no such key; {nearest(key, fields)}")
            if not _is_blank(value):
                self._set(message, field, value, place)

    def _set(self, message: Message, field: Any, node: yaml.Node, place: str) -> None:
        target = getattr(message, field.name)
        if settings.is_map(field):
            for key, (_, value) in self._entries(node, place).items():
                target[key] = self._scalar(field.message_type.fields_by_name["value"], value, place)
        elif field.is_repeated:
            for index, element in enumerate(node.value if isinstance(node, yaml.SequenceNode) else [node]):
                self._lines[f"{place}[{index}]"] = element.start_mark.line + 1
                if field.message_type:
                    self._fill(target.add(), element, f"{place}[{index}]")
                else:
                    target.append(self._scalar(field, element, f"{place}[{index}]"))
        elif field.message_type:
            target.SetInParent()
            self._fill(target, node, place)
        else:
            setattr(message, field.name, self._scalar(field, node, place))

    def _entries(self, node: yaml.Node | None, path: str) -> dict[str, tuple[int, yaml.Node]]:
        self._count()
        if not isinstance(node, yaml.MappingNode):
            raise SettingError(path or "the file", "this needs lines of the form `key: value`")
        merged: dict[str, tuple[int, yaml.Node]] = {}
        own: dict[str, tuple[int, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise SettingError(path or "the file", "a key must be a plain word")
            if key.value == "<<":
                merged = self._entries(value, path) | merged
            elif key.value in own:
                place = f"{path}.{key.value}".lstrip(".")
                self._lines[place] = key.start_mark.line + 1
                raise SettingError(place, f"this is already set on line {own[key.value][0]}")
            else:
                own[key.value] = key.start_mark.line + 1, value
        return merged | own

    def _scalar(self, field: Any, node: yaml.Node, place: str) -> object:
        self._count()
        if not isinstance(node, yaml.ScalarNode):
            raise SettingError(place, "this needs a single value")
        return settings.from_text(field, node.value.strip(), place)

    def _count(self) -> None:
        self._values += 1
        if self._values > MAX_VALUES:
            raise InputError(f"a study may have {MAX_VALUES:,} values at the most")


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None and node.value in ("", "~")
