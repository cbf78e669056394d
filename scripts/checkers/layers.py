"""Checks that imports run only downward, never in a circle, and that built-ins use only what users may."""

import graphlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

# A folder uses only those after it.
LAYERS = {
    "engine": "host load bundle connection locality http privacy datagen codec timing sched base".split(),
    "lua/benchbox": (
        "cli explorer conformance import run report compare summary result scenario db platform service environment "
        "input util"
    ).split(),
}
# These stand above every folder.
ENTRIES = {"engine/main.c", "lua/benchbox/init.lua", "lua/benchbox/public.lua"}

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
REQUIRE = re.compile(r"""\brequire\s*[(,]?\s*["']([\w.]+)["']""")


def lua_module(folder: Path, name: str) -> Path | None:
    stem = name.replace(".", "/")
    return next((path for path in (folder / f"{stem}.lua", folder / stem / "init.lua") if path.is_file()), None)


def imports(root: str, path: Path) -> list[Path]:
    if root == "engine":
        return [Path(root, name) for name in INCLUDE.findall(path.read_text())]
    found = [lua_module(Path("lua"), name) for name in REQUIRE.findall(path.read_text())]
    # The bare name is the scenarios' global, which only the loader hands out.
    return [module for module in found if module and module != Path(root, "init.lua")]


def depth(root: str, path: Path) -> int | None:
    folder = path.relative_to(root).parts[0]
    return -1 if str(path) in ENTRIES else LAYERS[root].index(folder) if folder in LAYERS[root] else None


def layer_faults(root: str) -> Iterator[str]:
    paths = sorted(path for path in Path(root).rglob("*") if path.suffix in (".c", ".h", ".lua"))
    graph = {path: imports(root, path) for path in paths}
    for path, used in graph.items():
        own = depth(root, path)
        if own is None:
            yield f"{path}: is in no layer"
            continue
        for other in used:
            theirs = depth(root, other)
            if theirs is not None and theirs < own:
                yield f"{path}: imports upward, from {other}"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as circle:
        yield "imports run in a circle: " + ", ".join(map(str, circle.args[1]))


def built_in_faults() -> Iterator[str]:
    public = re.findall(r'^  \["([\w.]+)"\] =', Path("lua/benchbox/public.lua").read_text(), re.MULTILINE)
    for path in sorted([*Path("adapters").rglob("*.lua"), *Path("scenarios").rglob("*.lua")]):
        for name in REQUIRE.findall(path.read_text()):
            own_part = len(path.parts) > 2 and lua_module(Path(*path.parts[:2]), name)
            shared = name.startswith("_") and lua_module(Path(path.parts[0]), name)
            if not (name in public or own_part or shared):
                yield f"{path}: requires {name}, which is neither public nor its own part"


def namesake_faults() -> Iterator[str]:
    """lua-language-server takes a bare name for the first file that has it, whichever folder that is in."""
    paths = sorted(path for root in ("adapters", "lua", "scenarios") for path in Path(root).rglob("*.lua"))
    namesakes = Counter(path.stem for path in paths)
    for path in paths:
        text = path.read_text()
        for name in REQUIRE.findall(text):
            annotation = f'---@module "{".".join(path.parts[:2])}.{name}"'
            if namesakes[name] > 1 and lua_module(Path(*path.parts[:2]), name) and annotation not in text:
                yield f"{path}: several modules are called {name}; put {annotation} above its require"


if __name__ == "__main__":
    faults = [*layer_faults("engine"), *layer_faults("lua/benchbox"), *built_in_faults(), *namesake_faults()]
    print("\n".join(faults))
    sys.exit(bool(faults))
