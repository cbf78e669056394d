"""Runs Polars for benchbox: a JSON request on each line of input, and JSON replies on the output.

docs/platforms/polars.md describes the protocol.
"""

import json
import math
import os
import re
import sys
import time
from collections.abc import Iterator
from typing import Any

try:
    import polars as pl
except ImportError as missing:
    sys.exit(f"{missing}. Run 'pip install polars', or name another Python with --platform-option python=PATH.")

Message = dict[str, Any]

BATCH_ROWS = 2000
HEX_MARK = "benchbox-hex:"
# The table's name in UTF-8 as hexadecimal, and when the part was written.
PART = re.compile(r"([0-9a-f]+)\.\d+\.arrow")
OPENING = re.compile(
    r"(?:\s|--[^\n]*|/\*.*?\*/)*(\w*)(\s+or\s+replace)?(?:\s+table\s+(if\s+not\s+exists))?", re.I | re.S
)
ERROR_CLASSES = {
    "SQLInterfaceError": "syntax",
    "SQLSyntaxError": "syntax",
    "ColumnNotFoundError": "syntax",
    "DuplicateError": "syntax",
    "InvalidOperationError": "data",
    "ComputeError": "data",
    "SchemaError": "data",
    "NotImplementedError": "unsupported",
    "MemoryError": "resource",
    "OSError": "resource",
}


class Tables:
    """Frames in memory, backed by a folder of Arrow files through which workers share them. A file never changes."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.listing: list[str] = []
        self.parts: dict[str, list[str]] = {}
        self.frames: dict[str, pl.DataFrame] = {}
        self.context = pl.SQLContext()
        self.refresh()

    def refresh(self) -> None:
        listing = os.listdir(self.folder)
        if listing == self.listing:
            return
        parts: dict[str, list[str]] = {}
        for file in sorted(listing):
            if match := PART.fullmatch(file):
                parts.setdefault(bytes.fromhex(match[1]).decode(), []).append(os.path.join(self.folder, file))
        self.frames = {name: self.read(name, paths) for name, paths in parts.items()}
        self.listing, self.parts, self.context = listing, parts, pl.SQLContext(self.frames)

    def read(self, name: str, paths: list[str]) -> pl.DataFrame:
        known = self.parts.get(name, [])
        if known == paths:
            return self.frames[name]
        frames = [self.frames[name]] if known and known == paths[: len(known)] else []
        for path in paths[len(known) if frames else 0 :]:
            with open(path, "rb") as file:
                frames.append(pl.read_ipc(file))
        return pl.concat(frames).rechunk()

    def find(self, name: str) -> str | None:
        return next((known for known in self.frames if known.lower() == name.strip('"').lower()), None)

    def append(self, name: str, frame: pl.DataFrame) -> None:
        path = os.path.join(self.folder, f"{name.encode().hex()}.{time.time_ns()}.arrow")
        frame.write_ipc(path + ".partial")
        os.rename(path + ".partial", path)

    def drop(self, name: str) -> None:
        for path in self.parts[name]:
            os.remove(path)


def plain(value: Any) -> Any:
    """The value as JSON can carry it exactly."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else str(value)
    if value is None or isinstance(value, str):
        return value
    return format(value, "f") if hasattr(value, "as_tuple") else str(value)


def create(tables: Tables, sql: str, replace: bool, if_missing: bool) -> int:
    scratch = pl.SQLContext(tables.frames)
    name = scratch.execute(sql).collect().item().removeprefix("CREATE TABLE ").strip('"')
    existing = tables.find(name)
    if existing and if_missing:
        return 0
    if existing and not replace:
        raise pl.exceptions.DuplicateError(f"the table {name} exists")
    frame = scratch.execute('SELECT * FROM "{}"'.format(name.replace('"', '""'))).collect()
    tables.append(name, frame)
    if existing:
        tables.drop(existing)
    return frame.height


def drop(tables: Tables, sql: str) -> int:
    scratch = pl.SQLContext(tables.frames)
    scratch.execute(sql)
    for name in tables.frames.keys() - scratch.tables():
        tables.drop(name)
    return 0


def query(tables: Tables, request: Message) -> Iterator[Message]:
    sql = request["sql"]
    opening = OPENING.match(sql)
    assert opening
    verb = opening[1].upper()
    if verb in ("INSERT", "UPDATE", "DELETE", "TRUNCATE", "MERGE", "ALTER"):
        # It would change this worker's copy alone.
        raise NotImplementedError(f"{verb} cannot be used: fill a table with db:load or CREATE TABLE ... AS")
    if verb in ("CREATE", "DROP"):
        rows = drop(tables, sql) if verb == "DROP" else create(tables, sql, bool(opening[2]), bool(opening[3]))
        tables.refresh()
        yield {"rows": rows}
        return
    started = time.perf_counter()
    frame = tables.context.execute(sql).collect()
    reply: Message = {"rows": frame.height, "ms": round((time.perf_counter() - started) * 1000, 3)}
    if request.get("values"):
        for batch in frame.iter_slices(BATCH_ROWS):
            yield {"batch": [[plain(value) for value in row] for row in batch.iter_rows()]}
        reply |= {"columns": frame.columns, "types": [str(kind.base_type()) for kind in frame.dtypes]}
    yield reply


def to_binary(column: str) -> pl.Expr:
    text = pl.col(column)
    decoded = text.str.strip_prefix(HEX_MARK).str.decode("hex", strict=False)
    return pl.when(text.str.starts_with(HEX_MARK)).then(decoded).otherwise(text.cast(pl.Binary))


def load(tables: Tables, request: Message) -> Iterator[Message]:
    name = tables.find(request["table"])
    if not name:
        raise pl.exceptions.SQLInterfaceError(f"there is no table {request['table']}")
    schema = tables.frames[name].schema
    spelling = {column.lower(): column for column in schema} | {column: column for column in schema}
    given = [spelling.get(column) or spelling.get(column.lower(), column) for column in request.get("columns", schema)]
    if unknown := [column for column in given if column not in schema]:
        raise pl.exceptions.ColumnNotFoundError(f"{name} has no column {unknown[0]}")
    binary = [column for column in given if schema[column] == pl.Binary]
    written = {column: pl.String() if column in binary else schema[column] for column in given}
    with open(request["path"], "rb") as file:
        frame = pl.read_csv(file, has_header=False, schema=written).with_columns(map(to_binary, binary))
    columns = [pl.col(column) if column in given else pl.lit(None, kind) for column, kind in schema.items()]
    frame = frame.with_columns(**dict(zip(schema, columns, strict=True))).select(pl.selectors.by_name(list(schema)))
    tables.append(name, frame)
    tables.refresh()
    yield {"rows": frame.height}


def main() -> None:
    if int(pl.__version__.split(".")[0]) < 2:
        sys.exit(f"Polars {pl.__version__} is older than 2.0. Run 'pip install --upgrade polars'.")
    # Whatever a library prints must not get among the replies.
    output = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)

    def reply(message: Message) -> None:
        print(json.dumps(message, ensure_ascii=False, separators=(",", ":")), file=output, flush=True)

    tables = Tables(json.loads(sys.stdin.buffer.readline())["folder"])
    settings = {"threads": pl.thread_pool_size(), "python": sys.version.split()[0]}
    reply({"protocol": 1, "engine": "Polars", "version": pl.__version__, "settings": settings})
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            tables.refresh()
            for message in {"query": query, "load": load}[request["op"]](tables, request):
                reply(message)
        except (Exception, pl.exceptions.PanicException) as error:
            kind = type(error).__name__
            reply({"error": str(error) or kind, "class": ERROR_CLASSES.get(kind, "other"), "code": kind})


if __name__ == "__main__":
    main()
