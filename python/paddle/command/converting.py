"""The commands that write a model in another form."""

from __future__ import annotations

from argparse import Namespace

from ..fluid import _core
from ..fluid.framework import drawing
from .model import TEXT_SUFFIXES, Model, Report, check_absent, write

PROGRAM_FORMS = ("text", "binary")
# The files of the program and of the combined weights.
LAYOUTS = {
    "separate": ("__model__", None),
    "combined": ("__model__", "__params__"),
    "pdmodel": ("inference.pdmodel", "inference.pdiparams"),
}


def draw(model: Model, args: Namespace) -> Report:
    """Draws a model's ops and nested blocks, through Graphviz."""
    if args.output.suffix not in (".svg", ".dot"):
        raise ValueError(f"{args.output} must end in .svg or .dot")
    check_absent(args.force, args.output)
    write(args.output, (drawing.svg if args.output.suffix == ".svg" else drawing.dot)(model.program).encode())
    return {"files": [str(args.output)]}, f"wrote {args.output}"


def convert(model: Model, args: Namespace) -> Report:
    """Writes a program as text or binary, or a whole model in another layout."""
    desc = model.program.desc
    if args.to in PROGRAM_FORMS:
        if (args.to == "text") != (args.output.suffix in TEXT_SUFFIXES):
            raise ValueError(f"a program's name ends in {' or '.join(TEXT_SUFFIXES)} if, and only if, it is text")
        files = [args.output]
        check_absent(args.force, *files)
        write(args.output, desc.to_text().encode() if args.to == "text" else desc.serialize_to_string())
    else:
        program, combined = LAYOUTS[args.to]
        files = [
            args.output / name for name in [program, *([combined] if combined else [v.name for v in model.weights])]
        ]
        check_absent(args.force, *files)
        weights = [var.desc for var in model.weights]
        _core.save_files(args.output, weights, model.load_weights(), combined, {program: desc.serialize_to_string()})
    return {"files": list(map(str, files))}, f"wrote {args.output}"
