"""Usage: chdb.py LIBRARY PORT [PROFILE]. As much of ClickHouse's HTTP interface as the adapter uses, over chDB."""

import ctypes
import json
import re
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

POINTER, TEXT, SIZE = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t
library = ctypes.CDLL(sys.argv[1])


def function(name, result, *arguments):
    return ctypes.CFUNCTYPE(result, *arguments)(("chdb_" + name, library))


connect = function("connect", ctypes.POINTER(POINTER), ctypes.c_int, ctypes.POINTER(TEXT))
query = function("query_n", POINTER, POINTER, TEXT, SIZE, TEXT, SIZE)
result_error = function("result_error", TEXT, POINTER)
result_buffer = function("result_buffer", POINTER, POINTER)
result_length = function("result_length", SIZE, POINTER)
rows_written = function("result_rows_written", ctypes.c_uint64, POINTER)
destroy_result = function("destroy_query_result", None, POINTER)

PROFILE = "".join(sys.argv[3:])  # The user's settings, as SET takes them.
NOT_SETTINGS = {"query", "query_id", "database", "default_format", "session_id", "session_check", "session_timeout"}
sessions, idle = {}, {}


class EngineError(Exception):
    pass


def run(handle, sql, form="TabSeparated"):
    result = query(handle, sql, len(sql), form.encode(), len(form))
    try:
        if error := result_error(result):
            raise EngineError(error)
        return ctypes.string_at(result_buffer(result), result_length(result)), rows_written(result)
    finally:
        destroy_result(result)


def new_handle():
    handle = connect(2, (TEXT * 2)(b"clickhouse", b"--path=data"))[0]
    if PROFILE:
        run(handle, f"SET {PROFILE}".encode())
    return handle


def answer(parameters, body):
    settings = {name: value for name, value in parameters.items() if name not in NOT_SETTINGS}
    session = parameters.get("session_id")
    pool = idle.setdefault(json.dumps([settings, parameters.get("database")], sort_keys=True), [])
    try:
        handle = sessions[session] if session in sessions else pool.pop()
    except IndexError:
        handle = new_handle()
    try:
        # The library takes no query id, so a setting carries it.
        label = {} if "readonly" in PROFILE else {"log_comment": parameters.get("query_id", "")}
        for name, value in {**settings, **label}.items():
            run(handle, f"SET {name} = '{value}'".encode())
        if "database" in parameters:
            run(handle, f"USE `{parameters['database']}`".encode())
        body = re.sub(rb"^(KILL QUERY WHERE) query_id", rb"\1 Settings['log_comment']", body)
        if "query" not in parameters:
            return run(handle, body, parameters.get("default_format", "TabSeparated"))
        # Unlike a server, the library ends a statement's data at a blank line.
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(body)
            return run(handle, parameters["query"].replace(" FORMAT ", f" FROM INFILE '{file.name}' FORMAT ").encode())
    finally:
        if session:
            sessions[session] = handle
        else:
            pool.append(handle)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(pieces)

    def do_POST(self):
        try:
            status, (body, written) = 200, answer(dict(parse_qsl(urlsplit(self.path).query)), self.read_body())
        except EngineError as error:
            status, body, written = 500, error.args[0], 0
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-ClickHouse-Summary", json.dumps({"written_rows": str(written)}))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer.request_queue_size = 128
idle["first"] = [new_handle()]  # Starts the engine before anything can connect.
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
