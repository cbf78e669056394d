"""Pond, the service of http-adapter.md: DuckDB in memory, behind a small HTTP protocol, on loopback.

Usage: POND_KEY=KEY python3 pond.py PORT
"""

import contextlib
import datetime
import json
import os
import sys
import tempfile
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

import duckdb

PAGE_ROWS = 10_000
WAIT_SECONDS = 0.1
WRITES = {"INSERT", "UPDATE", "DELETE", "COPY"}

Json = dict[str, Any]

KEY = os.environ["POND_KEY"]
database = duckdb.connect(config={"autoinstall_known_extensions": False})


def as_cell(value: Any) -> str | None:
    if type(value) is datetime.date:
        return str((value - datetime.date(1970, 1, 1)).days)
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


class Session:
    """Runs one statement at a time, and remembers the last."""

    def __init__(self) -> None:
        self.connection = database.cursor()
        self.uploads = tempfile.TemporaryDirectory()
        self.lock = threading.Lock()
        self.cancelled_ids: set[str] = set()
        self.worker = threading.Thread()
        self.statement_id: str | None = None
        self.outcome: Json = {}
        self.rows: list[tuple[Any, ...]] = []

    def start(self, request: Json) -> None:
        self.statement_id, self.rows = request["id"], []
        self.worker = threading.Thread(target=self.run, args=(request["sql"], request.get("parameters")), daemon=True)
        self.worker.start()

    def run(self, sql: str, parameters: list[Any] | None) -> None:
        started = time.perf_counter()
        try:
            self.outcome = {"state": "done", **self.execute(sql, parameters)}
        except duckdb.Error as error:
            code = type(error).__name__.removesuffix("Exception")
            self.outcome = {"state": "failed", "error": {"code": code, "message": str(error)}}
        self.outcome["elapsed_ms"] = (time.perf_counter() - started) * 1000

    def execute(self, sql: str, parameters: list[Any] | None) -> Json:
        kinds = [statement.type.name for statement in self.connection.extract_statements(sql)]
        self.connection.execute(sql, parameters)
        if kinds and kinds[-1] in WRITES:
            return {"changed": self.connection.fetchall()[0][0]}
        columns = [{"name": column[0], "type": str(column[1])} for column in self.connection.description or []]
        self.rows = self.connection.fetchall() if columns else []
        return {"columns": columns}

    def transaction(self) -> str:
        """Two statements share a transaction's id only if one is open."""
        try:
            first, second = (self.connection.execute("SELECT txid_current()").fetchone() for _ in range(2))
        except duckdb.Error:
            return "failed"
        return "open" if first == second else "none"

    def status(self, page: int) -> Json:
        if self.worker.is_alive():
            return {"state": "running"}
        start, end = page * PAGE_ROWS, (page + 1) * PAGE_ROWS
        rows = [[as_cell(value) for value in row] for row in self.rows[start:end]]
        next_page = page + 1 if end < len(self.rows) else None
        return {**self.outcome, "rows": rows, "next_page": next_page, "transaction": self.transaction()}

    def cancel(self) -> None:
        while self.worker.is_alive():  # An interrupt that comes before DuckDB has begun is lost.
            self.connection.interrupt()
            self.worker.join(0.01)

    def upload(self, content: bytes) -> str:
        with tempfile.NamedTemporaryFile(dir=self.uploads.name, delete=False) as file:
            file.write(content)
        return file.name

    def close(self) -> None:
        self.cancel()
        self.connection.close()
        self.uploads.cleanup()


sessions: dict[str, Session] = {}


def answer_in_session(session: Session, route: list[str], page: int, body: bytes) -> tuple[int, Json]:
    match route:
        case ["POST", "statements"]:
            request = json.loads(body)
            if request["id"] in session.cancelled_ids:
                return 409, {"message": "the statement was cancelled"}
            if request["id"] != session.statement_id:
                if session.worker.is_alive():
                    return 409, {"message": "the session is running another statement"}
                session.start(request)
            session.worker.join(WAIT_SECONDS)
            return 200, session.status(0)
        case ["GET", "statements", session.statement_id]:
            return 200, session.status(page)
        case ["DELETE", "statements", statement_id]:
            session.cancelled_ids.add(statement_id)  # A cancel may overtake its statement.
            if statement_id == session.statement_id:
                session.cancel()
            return 200, {"transaction": session.transaction()}
        case ["POST", "uploads"]:
            return 200, {"path": session.upload(body)}
    return 404, {"message": "no such resource"}


def answer(method: str, url: str, body: bytes) -> tuple[int, Json]:
    parts = urlsplit(url)
    match [method, *parts.path.strip("/").split("/")]:
        case ["POST", "sessions"]:
            name = uuid.uuid4().hex
            sessions[name] = Session()
            return 200, {"session": name}
        case [_, "sessions", name, *_] if name not in sessions:
            return 410, {"message": "the session has ended"}
        case ["DELETE", "sessions", name]:
            sessions.pop(name).close()
            return 200, {}
        case [_, "sessions", name, *rest]:
            page = int(parse_qs(parts.query).get("page", ["0"])[0])
            with sessions[name].lock:
                return answer_in_session(sessions[name], [method, *rest], page, body)
    return 404, {"message": "no such resource"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_allowed = self.headers.get("Authorization") == f"Bearer {KEY}"
        status, reply = answer(self.command, self.path, body) if is_allowed else (401, {"message": "wrong key"})
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        with contextlib.suppress(ConnectionError):  # The client has given up.
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_DELETE = respond


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
