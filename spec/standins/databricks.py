"""Databricks' Statement Execution, Files and OAuth APIs as its SDK describes them, and its drivers' sessions.

Settings: `token`, `client_id`, `client_secret`, `warehouse_id`, `warehouse_name`, `user`, `catalog`, `schema`, `volume`,
`serverless`, `token_seconds`, `inline_bytes`, and `wait_scale`, by which every wait_timeout is multiplied.
With `workspace_id` and `account_id` it is a host that serves several workspaces. `rejected` is a pattern of statements
that fail before they have an id. Without `sql_state`, only a failure's message has that, as in the JDBC driver's recordings.
"""

import base64
import datetime
import gzip
import json
import re
import secrets
import time
import uuid

import staged_csv
from sqlglot import exp
from standin import Reply, StandIn, route, serve

from engine import Result, SqlError, parse, typed

STATEMENTS = "/api/2.0/sql/statements"
FIELDS = {"statement", "warehouse_id", "session_id", "catalog", "schema", "parameters"}
FIELDS |= {"format", "disposition", "wait_timeout", "on_wait_timeout"}
SETTINGS = {"use_cached_result": "true", "ansi_mode": "true", "timezone": "UTC", "statement_timeout": "0"}
BOUND = {"INT": "INT", "BIGINT": "BIGINT", "DOUBLE": "DOUBLE", "STRING": "VARCHAR", "BOOLEAN": "BOOLEAN"}
TYPES = {"INTEGER": ("INT", "INT"), "BIGINT": ("LONG", "BIGINT"), "HUGEINT": ("LONG", "BIGINT")}
TYPES |= {"VARCHAR": ("STRING", "STRING"), "TIMESTAMP WITH TIME ZONE": ("TIMESTAMP", "TIMESTAMP")}
TYPES |= {"BLOB": ("BINARY", "BINARY")}
STATES = {
    "syntax": "42601",
    "missing_table": "42P01",
    "missing_column": "42703",
    "data": "22018",
    "constraint": "23502",
}
CODES = {400: "INVALID_PARAMETER_VALUE", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "REQUEST_LIMIT_EXCEEDED"}
TOO_LARGE = "Inline byte limit exceeded. Please execute the statement with disposition=EXTERNAL_LINKS."


def refuse(status, message):
    return Reply(status, {"error_code": CODES.get(status, "TEMPORARILY_UNAVAILABLE"), "message": message})


def failed(message, **more):
    return {"status": {"state": "FAILED", "error": {"error_code": "BAD_REQUEST", "message": message}, **more}}


def cell(value):
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="milliseconds") + "Z"
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def describe(position, name, kind):
    type_name, type_text = TYPES.get(kind, (kind.partition("(")[0], kind))
    return {"name": name, "position": position, "type_name": type_name, "type_text": type_text}


def changed(count):
    return Result([("num_affected_rows", "BIGINT"), ("num_inserted_rows", "BIGINT")], [(count, count)])


class Databricks(StandIn):
    dialect = "databricks"

    def __init__(self, settings):
        self.catalog = settings["catalog"]
        super().__init__(settings)
        self.engine.session().native(f"CREATE SCHEMA {settings['schema']}")
        self.tokens, self.sessions, self.statements, self.links, self.files, self.given = {}, {}, {}, {}, {}, []
        self.volumes, self.folders = {"/".join(settings[key] for key in ("catalog", "schema", "volume"))}, set()

    def refusal(self, status):
        return refuse(status, "The request was refused.")

    def expire(self):
        self.tokens.clear()

    def state(self):
        staged = {"files": sorted(self.files.keys() | self.folders), "volumes": sorted(self.volumes)}
        return {**staged, "sessions": len(self.sessions), "secrets": self.given}

    def secret(self):
        self.given.append("made-" + secrets.token_urlsafe(24))
        return self.given[-1]

    def oidc_path(self):
        return f"/oidc/accounts/{self.settings['account_id']}" if self.settings.get("workspace_id") else "/oidc"

    @route("GET", "/.well-known/databricks-config")
    def host_metadata(self, request):
        if not self.settings.get("workspace_id"):
            return self.refusal(404)
        root = f"http://{request.headers['Host']}/oidc/accounts/{{account_id}}"
        return {"oidc_endpoint": root, "account_id": self.settings["account_id"]}

    @route("GET", "(/oidc.*)/.well-known/oauth-authorization-server")
    def oauth_metadata(self, request, root):
        if root != self.oidc_path():
            return self.refusal(404)
        return {"token_endpoint": f"http://{request.headers['Host']}{root}/v1/token"}

    @route("POST", "(/oidc.*)/v1/token")
    def sign_in(self, request, root):
        if root != self.oidc_path():
            return self.refusal(404)
        pair = base64.b64encode(f"{self.settings['client_id']}:{self.settings['client_secret']}".encode()).decode()
        if request.headers["Authorization"] != f"Basic {pair}":
            return Reply(401, {"error": "invalid_client", "error_description": "Client authentication failed"})
        if request.form() != {"grant_type": "client_credentials", "scope": "all-apis"}:
            return Reply(400, {"error": "invalid_request"})
        token, seconds = self.secret(), self.settings.get("token_seconds", 3600)
        self.tokens[token] = time.time() + seconds
        return {"access_token": token, "token_type": "Bearer", "expires_in": seconds}

    def verify(self, request, warehouse_id=None):
        named = {request.headers[name] for name in ("X-Databricks-Workspace-Id", "X-Databricks-Org-Id")} - {None}
        if self.settings.get("workspace_id") and named != {self.settings["workspace_id"]}:
            raise Reply(303, headers={"Location": "/login.html"})
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer" or token != self.settings["token"] and self.tokens.get(token, 0) < time.time():
            raise refuse(403, "Invalid access token.")
        if warehouse_id not in (None, self.settings["warehouse_id"]):
            raise refuse(404, f"SQL warehouse {warehouse_id} does not exist.")

    def new_session(self, body):
        session = self.engine.session()
        session.schema, session.jobs = body.get("schema", self.settings["schema"]), []
        session.settings = SETTINGS | body.get("session_confs", {})
        if session.settings.keys() != SETTINGS.keys() or not all(isinstance(v, str) for v in session.settings.values()):
            raise refuse(400, "[CONFIG_NOT_AVAILABLE] A configuration is not available.")
        session.native(f"USE {body.get('catalog', self.catalog)}.{session.schema}")
        return session

    @route("POST", "/api/2.0/sql/sessions")
    def open_session(self, request):
        self.verify(request, request.json()["warehouse_id"])
        key = str(uuid.uuid4())
        self.sessions[key] = self.new_session(request.json())
        return {"session_id": key}

    @route("DELETE", "/api/2.0/sql/sessions/([^/]+)")
    def close_session(self, request, key):
        self.verify(request, request.query["warehouse_id"])
        if key not in self.sessions:
            return refuse(404, f"Session {key} was not found.")
        for job in self.sessions.pop(key).jobs:
            job.cancel()
        return {}

    @route("GET", "/api/2.0/sql/warehouses/([^/]+)")
    def warehouse(self, request, key):
        self.verify(request, key)
        shape = {"cluster_size": "2X-Small", "num_clusters": 1, "warehouse_type": "PRO", "enable_photon": True}
        shape["enable_serverless_compute"] = self.settings.get("serverless", False)
        return {"id": key, "name": self.settings["warehouse_name"], "state": "RUNNING", **shape}

    @route("GET", "/api/2.1/unity-catalog/metastore_summary")
    def metastore(self, request):
        self.verify(request)
        return {"cloud": "azure", "region": "westeurope", "name": "primary"}

    @route("POST", STATEMENTS)
    def submit(self, request):
        body = request.json()
        self.verify(request, body["warehouse_id"])
        wait = int(body.get("wait_timeout", "10s").removesuffix("s"))
        if body.keys() - FIELDS or not (wait == 0 or 5 <= wait <= 50) or body.get("format") != "JSON_ARRAY":
            return refuse(400, "A field is unknown or out of range.")
        if "session_id" in body and body.keys() & {"catalog", "schema"}:
            return refuse(400, "Only one of session_id and catalog or schema may be set.")
        session = self.sessions.get(body["session_id"]) if "session_id" in body else self.new_session(body)
        if not session:
            return refuse(400, f"Invalid SessionHandle: SessionHandle [{body['session_id']}]")
        if self.settings.get("rejected") and re.search(self.settings["rejected"], body["statement"]):
            return failed("The statement was rejected.")
        job = session.start(body["statement"], lambda sql: self.execute(session, sql, body.get("parameters", [])))
        key, job.inline = (
            str(uuid.uuid4()),
            {"INLINE": True, "EXTERNAL_LINKS": False}[body.get("disposition", "INLINE")],
        )
        self.statements[key] = job
        session.jobs.append(job)
        job.wait(wait * self.settings.get("wait_scale", 1))
        return self.status(key)

    @route("POST", STATEMENTS + "/([^/]+)/cancel")
    def cancel(self, request, key):
        self.verify(request)
        self.statements[key].cancel()
        return {}

    @route("GET", STATEMENTS + "/([^/]+)")
    def poll(self, request, key):
        self.verify(request)
        return self.status(key)

    def status(self, key):
        job, answer = self.statements[key], {"statement_id": key}
        if not job.done.is_set() or job.outcome() == "cancelled":
            return answer | {"status": {"state": "CANCELED" if job.error else "RUNNING"}}
        if job.error:
            state = STATES.get(job.error.kind, "XX000")
            field = {"sql_state": state} if self.settings.get("sql_state") else {}
            return answer | failed(f"{job.error.message} SQLSTATE: {state}", **field)
        rows, size = [[cell(value) for value in row] for row in job.result.rows], self.page_rows
        if job.inline and len(json.dumps(rows)) > self.settings.get("inline_bytes", 25 << 20):
            return answer | failed(TOO_LARGE)
        job.pages = [rows[start : start + size] for start in range(0, len(rows), size)]
        columns = [describe(position, *column) for position, column in enumerate(job.result.columns)]
        schema = {"column_count": len(columns)} | ({"columns": columns} if columns else {})
        manifest = {"format": "JSON_ARRAY", "schema": schema, "total_row_count": len(rows), "truncated": False}
        return answer | {
            "status": {"state": "SUCCEEDED"},
            "manifest": manifest,
            "result": self.page(key, 0) if rows else {},
        }

    def page(self, key, index):
        job = self.statements[key]
        about = {"chunk_index": index, "row_count": len(job.pages[index])}
        if index + 1 < len(job.pages):
            about.update(
                next_chunk_index=index + 1, next_chunk_internal_link=f"{STATEMENTS}/{key}/result/chunks/{index + 1}"
            )
        if job.inline:
            return about | {"data_array": job.pages[index]}
        signature, headers = self.secret(), {"x-ms-encryption-key": self.secret()}
        self.links[signature] = (job.pages[index], headers)
        link = {"external_link": f"{self.storage_url}/results?sig={signature}", "http_headers": headers}
        return {"external_links": [about | link]}

    @route("GET", STATEMENTS + r"/([^/]+)/result/chunks/(\d+)")
    def chunk(self, request, key, index):
        self.verify(request)
        return self.page(key, int(index))

    @route("GET", "/results", storage=True)
    def download(self, request):
        rows, headers = self.links[request.query["sig"]]
        if "Authorization" in request.headers or any(request.headers[name] != headers[name] for name in headers):
            return Reply(400, "<Error>InvalidAuthenticationInfo</Error>")
        return Reply(200, json.dumps(rows), {"Content-Type": "application/octet-stream"})

    @route("PUT", "/api/2.0/fs/files(/Volumes/([^/]+/[^/]+/[^/]+)/.+)")
    def upload(self, request, path, volume):
        self.verify(request)
        if volume not in self.volumes:
            return refuse(404, f"Volume '{volume.replace('/', '.')}' does not exist.")
        self.files[path] = request.body
        self.folders.add(path.rpartition("/")[0])
        return Reply(204)

    @route("DELETE", "/api/2.0/fs/files(/Volumes/.+)")
    def remove_file(self, request, path):
        self.verify(request)
        return self.refusal(404) if self.files.pop(path, None) is None else Reply(204)

    @route("DELETE", "/api/2.0/fs/directories(/Volumes/.+)")
    def remove_folder(self, request, path):
        self.verify(request)
        if any(name.startswith(path + "/") for name in self.files):
            return refuse(400, "The directory is not empty.")
        self.folders.discard(path)
        return Reply(204)

    def execute(self, session, sql, parameters):
        if found := re.fullmatch(r"SET (\w+)(?: ?= ?(\w+))?", sql):
            session.settings[found[1]] = found[2] or session.settings[found[1]]
            return Result([("key", "VARCHAR"), ("value", "VARCHAR")], [(found[1], session.settings[found[1]])])
        if found := re.fullmatch(r"(CREATE VOLUME|DROP VOLUME IF EXISTS) (\S+)", sql):
            name = exp.to_table(found[2], dialect=self.dialect)
            session.native(f"USE {name.catalog}.{name.db}; USE {self.catalog}.{session.schema}")
            (self.volumes.add if "CREATE" in sql else self.volumes.discard)(f"{name.catalog}/{name.db}/{name.name}")
            return Result()
        tree = parse(sql, self.dialect)
        if isinstance(tree, exp.Transaction):
            raise SqlError("syntax", "[PARSE_SYNTAX_ERROR] Syntax error at or near 'BEGIN'")
        if isinstance(tree, exp.Analyze):
            return session.run(exp.select("*").from_(tree.find(exp.Table)).limit(0)) and Result()
        if isinstance(tree, exp.Copy):
            return self.copy(session, tree)
        named = {parameter["name"]: parameter for parameter in parameters}
        result = session.run(tree.transform(lambda node: self.substitute(node, named)))
        return result if result.changed is None else changed(result.changed)

    def substitute(self, node, named):
        if isinstance(node, exp.Placeholder):
            given = named.get(node.name)
            if not given or not isinstance(given.get("value", ""), str):
                raise SqlError("syntax", "[UNBOUND_SQL_PARAMETER] Only named markers with text values are supported.")
            return typed(given["value"], BOUND[given.get("type", "STRING")]) if "value" in given else exp.Null()
        if isinstance(node, exp.Dot) and isinstance(node.this, exp.CurrentVersion):
            return exp.Literal.string({"dbsql_version": "2026.15"}[node.name])
        if isinstance(node, exp.CurrentCatalog):
            return exp.Literal.string(self.catalog)
        return exp.Literal.string(self.settings["user"]) if isinstance(node, exp.CurrentUser) else node

    def copy(self, session, tree):
        """Reads CSV with the defaults of Spark, which lose text that is empty or has quotes or line breaks."""
        select = tree.args["files"][0].this
        options = {"nullValue": "", "escape": "\\"} | {
            item.name: item.text("value") for item in tree.find_all(exp.Property)
        }
        folder, rows = select.find(exp.Table).name, []
        contents = [content for name, content in sorted(self.files.items()) if name.startswith(folder + "/")]
        if not contents:
            raise SqlError("missing_table", f"[PATH_NOT_FOUND] Path does not exist: {folder}.")
        for content in contents:
            text = gzip.decompress(content).decode()
            text = text if options.get("lineSep") == "\n" else text.replace("\r\n", "\n")
            records = staged_csv.records(text, options["escape"] == '"' and options.get("multiLine") == "true")
            for record in (record for record in records if record != [("", False)]):
                rows.append(
                    [None if text == options["nullValue"] or not (text or quoted) else text for text, quoted in record]
                )
        expressions = [column.this.sql(dialect="duckdb") for column in select.selects]
        table = tree.this.sql(dialect="duckdb")
        staged_csv.insert(session, table, select.named_selects, expressions, rows, len(rows[0]))
        return changed(len(rows))


serve(Databricks)
