"""Makes the generated code and the study file's reference page from the protos. Run by `make proto`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/settings.md"
INTRODUCTION = """\
<!-- Generated from proto/ by `make proto`. -->
# Settings

Every key of a study file. [Studies](studies.md) shows how they go together.
"""


def compile_protos():
    plugins = Path(sys.executable).parent
    with tempfile.NamedTemporaryFile() as descriptors:
        subprocess.run(
            [
                *(sys.executable, "-m", "grpc_tools.protoc", "-Iproto"),
                *("--python_out=services", "--grpc_python_out=services"),
                *("--mypy_out=quiet:services", "--mypy_grpc_out=quiet,only_sync:services"),
                f"--plugin=protoc-gen-mypy={plugins}/protoc-gen-mypy",
                f"--plugin=protoc-gen-mypy_grpc={plugins}/protoc-gen-mypy_grpc",
                *("--include_imports", "--include_source_info", f"--descriptor_set_out={descriptors.name}"),
                *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("proto/**/*.proto")),
            ],
            cwd=ROOT,
            check=True,
        )
        files = descriptor_pb2.FileDescriptorSet.FromString(descriptors.read()).file
    for file in files:
        if not file.service:
            for empty in ROOT.glob(f"services/{file.name.removesuffix('.proto')}_pb2_grpc.*"):
                empty.unlink()
    return files


def comments(files):
    """The comment above each top-level message and each of its fields, by dotted name."""
    found = {}
    for file in files:
        for location in file.source_code_info.location:
            match list(location.path):
                case [4, message]:
                    name = file.message_type[message].name
                case [4, message, 2, field]:
                    name = f"{file.message_type[message].name}.{file.message_type[message].field[field].name}"
                case _:
                    continue
            found[name] = " ".join(location.leading_comments.split())
    return found


def describe_value(field, options):
    if field.message_type and field.message_type.GetOptions().map_entry:
        return "text: text"
    if field.message_type:
        value = f"[{field.message_type.name}](#{field.message_type.name.lower()})"
    elif field.enum_type:
        names = [value.name.lower() for value in field.enum_type.values]
        value = ", ".join(f"`{name}`" for name in names if not name.endswith("unspecified"))
    else:
        kinds = {field.TYPE_STRING: "text", field.TYPE_BOOL: "true, false", field.TYPE_DOUBLE: "number"}
        value = kinds.get(field.type, "whole number")
        for option, word in (("least", "from"), ("most", "to")):
            if option in options:
                value += f" {word} {options[option]:.10g}"
    return f"list: {value}" if field.is_repeated else value


def describe_default(field, options):
    if options.get("required"):
        return "required"
    if field.enum_type and not field.is_repeated:
        name = field.enum_type.values_by_number[field.default_value].name.lower()
        return "" if name.endswith("unspecified") else f"`{name}`"
    shown = field.has_default_value or field.type == field.TYPE_BOOL
    return f"`{str(field.default_value).lower()}`" if shown else ""


def reference_page(files):
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    options_type = message_factory.GetMessageClass(pool.FindMessageTypeByName("google.protobuf.FieldOptions"))
    comment = comments(files)
    lines = [INTRODUCTION]
    messages = [pool.FindMessageTypeByName("gardenpath.v1.Study")]
    for message in messages:
        lines += [f"## {message.name}\n", f"{comment[message.name]}\n"]
        lines += ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
        for field in message.fields:
            parsed = options_type.FromString(field.GetOptions().SerializeToString())
            options = {option.name: value for option, value in parsed.ListFields()}
            if options.get("internal"):
                continue
            cells = [f"`{field.name}`", describe_value(field, options), describe_default(field, options)]
            lines.append(f"| {' | '.join(cells)} | {comment[f'{message.name}.{field.name}']} |")
            child = field.message_type
            if child and not child.GetOptions().map_entry and child not in messages:
                messages.append(child)
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference_page(compile_protos()))
