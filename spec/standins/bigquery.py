"""BigQuery's REST API and Google's token service, after the published protos. DuckDB stands in for the engine.

Settings: `project`; `email` and `public_key`; `client_id`, `client_secret` and `refresh_token`;
`token_seconds`; `upload_bytes`, the most that one request of an upload takes; and `cache_hit`, `lost_rows` and
`job_error`, which spoil an answer.
"""

import base64
import csv
import io
import json
import re
import secrets
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qs

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding
from sqlglot import exp
from standin import Reply, StandIn, route, serve

from engine import Result, SqlError, parse, typed

ROOT = r"/bigquery/v2/projects/([^/]+)"
QUERY_FIELDS = {
    *("query", "maxResults", "defaultDataset", "timeoutMs", "jobTimeoutMs", "useQueryCache", "useLegacySql"),
    *("parameterMode", "queryParameters", "location", "formatOptions", "labels", "maximumBytesBilled", "requestId"),
}
LOAD_FIELDS = {
    *("destinationTable", "sourceFormat", "skipLeadingRows", "nullMarker", "allowQuotedNewlines"),
    *("preserveAsciiControlCharacters", "createDisposition", "writeDisposition"),
}
PARAMETER_TYPES = {"INT64": "BIGINT", "FLOAT64": "DOUBLE", "BOOL": "BOOLEAN", "STRING": "VARCHAR"}
TYPES = {"DOUBLE": "FLOAT", "VARCHAR": "STRING", "TIMESTAMP": "DATETIME", "TIMESTAMP WITH TIME ZONE": "TIMESTAMP"}
STATUSES = {"notFound": 404, "duplicate": 409, "accessDenied": 403, "rateLimitExceeded": 403, "backendError": 503}
REASONS = {"missing_table": "notFound", "cancelled": "stopped", "load": "invalid"}
CHUNK_UNIT = 256 * 1024


def error(reason, message):
    status = STATUSES.get(reason, 400)
    return Reply(status, {"error": {"code": status, "message": message, "errors": [{"reason": reason}]}})


def from_base64url(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def field_type(kind):
    return "INTEGER" if "INT" in kind else "NUMERIC" if kind.startswith("DECIMAL") else TYPES.get(kind, kind)


def cell(value, whole_timestamps):
    if isinstance(value, datetime) and value.tzinfo:
        since = value - datetime(1970, 1, 1, tzinfo=UTC)
        value = since // timedelta(microseconds=1) if whole_timestamps else since.total_seconds()
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return value if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def bind(tree, body):
    values = {}
    for parameter in body.get("queryParameters", []):
        assert body["parameterMode"] == "NAMED" and isinstance(parameter["parameterValue"]["value"], str)
        kind = PARAMETER_TYPES[parameter["parameterType"]["type"]]
        values[parameter["name"]] = typed(parameter["parameterValue"]["value"], kind)

    def replace(node):
        if isinstance(node, exp.Parameter) and node.name not in values:
            raise SqlError("syntax", f"Query parameter '{node.name}' not found")
        return values[node.name].copy() if isinstance(node, exp.Parameter) else node

    return tree.transform(replace)


class BigQuery(StandIn):
    dialect, catalog = "bigquery", "project"

    def __init__(self, settings):
        super().__init__(settings)
        self.tokens, self.jobs, self.request_ids, self.uploads = {}, {}, {}, {}

    def refusal(self, status):
        return error({404: "notFound", 403: "rateLimitExceeded"}.get(status, "backendError"), f"status {status}")

    def expire(self):
        self.tokens.clear()

    def issue(self):
        token, seconds = "ya29.standin" + secrets.token_hex(12), self.settings.get("token_seconds", 3599)
        self.tokens[token] = time.time() + seconds
        return {"access_token": token, "expires_in": seconds, "token_type": "Bearer"}

    def is_good_assertion(self, assertion):
        header, claims, signature = assertion.split(".")
        key = serialization.load_pem_public_key(self.settings["public_key"].encode())
        try:
            key.verify(from_base64url(signature), f"{header}.{claims}".encode(), padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            return False
        header, claims = json.loads(from_base64url(header)), json.loads(from_base64url(claims))
        return (
            header["alg"] == "RS256"
            and (claims["iss"], claims["aud"]) == (self.settings["email"], "https://oauth2.googleapis.com/token")
            and "https://www.googleapis.com/auth/bigquery" in claims["scope"].split()
            and claims["iat"] - 60 <= time.time() < claims["exp"] <= claims["iat"] + 3600
        )

    @route("POST", "/token", storage=True)
    def token(self, request):
        form = request.form()
        assert "Authorization" not in request.headers
        if form["grant_type"] == "refresh_token":
            good = all(form[name] == self.settings[name] for name in ("client_id", "client_secret", "refresh_token"))
        else:
            good = form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
            good = good and self.is_good_assertion(form["assertion"])
        return self.issue() if good else Reply(400, {"error": "invalid_grant", "error_description": "Invalid grant"})

    @route("GET", "/computeMetadata/v1/instance/service-accounts/default/token", storage=True)
    def machine_token(self, request):
        return self.issue() if request.headers.get("Metadata-Flavor") == "Google" else Reply(403)

    def admit(self, request, project):
        if self.tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "), 0) < time.time():
            raise Reply(401, {"error": {"code": 401, "message": "Request had invalid authentication credentials."}})
        if project != self.settings["project"]:
            raise error("notFound", f"Not found: Project {project}")

    def add_job(self, job_id, location, configuration, job):
        reference = {"projectId": self.settings["project"], "jobId": job_id, "location": location or "US"}
        self.jobs[job_id] = ({"jobReference": reference, "configuration": configuration}, job)

    def find(self, request, project, job_id):
        self.admit(request, project)
        location = job_id in self.jobs and self.jobs[job_id][0]["jobReference"]["location"]
        if request.query.get("location", "US") != location:
            raise error("notFound", f"Not found: Job {project}:{job_id}")
        return job_id

    def describe(self, job_id):
        resource, job = self.jobs[job_id]
        status, statistics = {"state": "DONE" if job.done.is_set() else "RUNNING"}, {"edition": "ENTERPRISE"}
        statistics["reservation_id"] = "onyx-admin:US.onyx-slots"
        if job.error or self.settings.get("job_error"):
            reason = REASONS.get(job.outcome(), "invalidQuery")
            status["errorResult"] = {"reason": reason, "message": self.settings.get("job_error") or job.error.message}
        elif job.result and "load" in resource["configuration"]:
            statistics["load"] = {"outputRows": str(job.result.changed)}
        return {**resource, "status": status, "statistics": statistics, "user_email": self.settings["email"]}

    @route("POST", ROOT + "/queries")
    def query(self, request, project):
        self.admit(request, project)
        body = request.json()
        labels = [text for pair in body.get("labels", {}).items() for text in pair]
        bad_label = any(not re.fullmatch("[a-z0-9_-]{1,63}", text) for text in labels)
        if set(body) - QUERY_FIELDS or bad_label or len(body.get("requestId", "")) > 36:
            raise error("invalid", "Invalid JSON payload")
        if body.get("useLegacySql", True):
            raise error("invalidQuery", "This is not legacy SQL")
        # Only a write is known again by its request id.
        job_id = not body["query"].upper().startswith("SELECT") and self.request_ids.get(body.get("requestId"))
        if not job_id:
            session, job_id = self.engine.session(), "job_" + secrets.token_hex(8)
            query = {"query": body["query"], "useQueryCache": body.get("useQueryCache", True)}
            job = session.start(body["query"], lambda _: self.run(session, body))
            self.add_job(job_id, body.get("location"), {"query": query, "labels": body.get("labels", {})}, job)
            self.request_ids[body.get("requestId") or job_id] = job_id
        whole = body.get("formatOptions", {}).get("useInt64Timestamp")
        answer, job = self.page(job_id, body.get("timeoutMs", 10000), 0, whole), self.jobs[job_id][1]
        if answer["jobComplete"]:
            moments = {"creationTime": job.started, "startTime": job.started, "endTime": job.ended}
            answer.update({name: str(round(moment * 1000)) for name, moment in moments.items()})
            # A QueryResponse has this, and a GetQueryResultsResponse does not.
            answer["totalBytesBilled"] = str(self.settings.get("billed_bytes", 0))
        return answer

    def run(self, session, body):
        if re.search(r"\b(VAR)?CHAR\(|DOUBLE PRECISION", body["query"]):
            raise SqlError("syntax", "Type not found")
        tree = bind(parse(body["query"], self.dialect), body)
        for table in tree.find_all(exp.Table):
            if table.catalog == self.settings["project"]:
                table.set("catalog", None)
        if "defaultDataset" in body:
            session.native(f'USE project."{body["defaultDataset"]["datasetId"]}"')
        return session.run(tree)

    def page(self, job_id, wait_ms, start, whole_timestamps):
        resource, job = self.jobs[job_id]
        answer = {"jobReference": resource["jobReference"], "jobComplete": job.wait(int(wait_ms) / 1000)}
        if not answer["jobComplete"]:
            return answer
        if job.error:
            raise error(REASONS.get(job.outcome(), "invalidQuery"), job.error.message)
        result, end = job.result, start + self.page_rows
        if result.columns:
            fields = [{"name": name, "type": field_type(kind), "mode": "NULLABLE"} for name, kind in result.columns]
            answer.update(
                schema={"fields": fields}, totalRows=str(len(result.rows) + self.settings.get("lost_rows", 0))
            )
        if result.rows[start:end]:
            answer["rows"] = [{"f": [{"v": cell(v, whole_timestamps)} for v in row]} for row in result.rows[start:end]]
        if end < len(result.rows):
            answer["pageToken"] = f"page/{end}=="
        if result.changed is not None:
            answer["numDmlAffectedRows"] = str(result.changed)
        if self.settings.get("job_error") is not None:  # When that is empty, this is only a warning.
            answer["errors"] = [{"reason": "invalidQuery", "message": "see the job"}]
        answer["totalBytesProcessed"] = str(self.settings.get("scanned_bytes", 0))
        return {**answer, "cacheHit": self.settings.get("cache_hit", False)}

    @route("GET", ROOT + "/queries/([^/]+)")
    def results(self, request, project, job_id):
        start = int(re.fullmatch(r"page/(\d+)==", request.query.get("pageToken", "page/0=="))[1])
        whole = request.query.get("formatOptions.useInt64Timestamp") == "true"
        return self.page(self.find(request, project, job_id), request.query.get("timeoutMs", 10000), start, whole)

    @route("GET", ROOT + "/jobs/([^/]+)")
    def get_job(self, request, project, job_id):
        return self.describe(self.find(request, project, job_id))

    @route("POST", ROOT + "/jobs/([^/]+)/cancel")
    def cancel(self, request, project, job_id):
        if "Content-Length" not in request.headers:
            raise Reply(411)
        self.jobs[self.find(request, project, job_id)][1].cancel()
        return {"job": self.describe(job_id)}

    @route("GET", ROOT + "/jobs")
    def list_jobs(self, request, project):
        self.admit(request, project)
        states, since = parse_qs(request.raw_query)["stateFilter"], int(request.query["minCreationTime"]) / 1000
        jobs = [self.describe(job_id) for job_id, (_, job) in list(self.jobs.items()) if job.started >= since]
        hidden = {} if request.query.get("projection") == "full" else {"configuration": None}
        return {"jobs": [{**job, **hidden} for job in jobs if job["status"]["state"].lower() in states]}

    @route("GET", ROOT + "/datasets")
    def datasets(self, request, project):
        self.admit(request, project)
        return {"kind": "bigquery#datasetList"}

    @route("GET", ROOT + "/datasets/([^/]+)/tables")
    def tables(self, request, project, dataset):
        self.admit(request, project)
        session, start = self.engine.session(), int(request.query.get("pageToken", 0))
        if not session.native("FROM duckdb_schemas() WHERE schema_name = ?", [dataset]).rows:
            raise error("notFound", f"Not found: Dataset {project}:{dataset}")
        names = session.native(
            "SELECT table_name FROM duckdb_tables() WHERE schema_name = ? ORDER BY 1", [dataset]
        ).rows
        more = {"nextPageToken": str(start + 5)} if start + 5 < len(names) else {}
        return {"tables": [{"tableReference": {"tableId": name}} for (name,) in names[start : start + 5]], **more}

    @route("POST", "/upload" + ROOT + "/jobs")
    def open_upload(self, request, project):
        self.admit(request, project)
        body, upload_id = request.json(), "upload" + secrets.token_hex(12)
        if request.query["uploadType"] != "resumable" or set(body["configuration"]["load"]) - LOAD_FIELDS:
            raise error("invalid", "Invalid JSON payload")
        self.uploads[upload_id] = (body, bytearray())
        return Reply(200, b"", {"Location": f"http://{request.headers['Host']}{request.target}&upload_id={upload_id}"})

    @route("PUT", "/upload" + ROOT + "/jobs")
    def put_chunk(self, request, _):
        body, data = self.uploads[request.query["upload_id"]]
        job_id = body["jobReference"]["jobId"]
        first, last, total = re.fullmatch(
            r"bytes (?:(\d+)-(\d+)|\*)/(\d+|\*)", request.headers["Content-Range"]
        ).groups()
        if first:
            is_last = str(int(last) + 1) == total
            if (int(first), int(last) + 1) != (len(data), len(data) + len(request.body)):
                raise error("invalid", "Invalid Content-Range")
            if not is_last and len(request.body) % CHUNK_UNIT:
                raise error("invalid", "A chunk must be a multiple of 256 KiB")
            data += request.body[: self.settings.get("upload_bytes")]
        if str(len(data)) != total:
            return Reply(308, b"", {"Range": f"bytes=0-{len(data) - 1}"} if data else {})
        if job_id not in self.jobs:
            session, settings = self.engine.session(), body["configuration"]["load"]
            job = session.start("LOAD", lambda _: self.load(session, settings, data))
            self.add_job(job_id, body["jobReference"].get("location"), body["configuration"], job)
        return self.describe(job_id)

    def load(self, session, settings, data):
        assert (settings["sourceFormat"], settings["writeDisposition"]) == ("CSV", "WRITE_APPEND")
        name = '"{datasetId}"."{tableId}"'.format(**settings["destinationTable"])
        text, null = data.decode(), settings.get("nullMarker", "")
        lines = io.StringIO(text, newline="") if settings.get("allowQuotedNewlines") else text.splitlines()
        rows = list(csv.reader(lines))[settings.get("skipLeadingRows", 0) :]
        kinds = [kind for _, kind in session.native(f"FROM {name} LIMIT 0").columns]
        width, path = len(kinds), Path(self.settings["folder"], secrets.token_hex())
        if any(len(row) != width for row in rows):
            raise SqlError("load", "Error while reading data, error message: a row has the wrong number of values")
        path.write_text("".join(json.dumps({"r": [None if f == null else f for f in row]}) + "\n" for row in rows))
        cells = ", ".join(f"from_base64(r[{at}])" if kind == "BLOB" else f"r[{at}]" for at, kind in enumerate(kinds, 1))
        source = f"read_json('{path}', format = 'newline_delimited', columns = {{r: 'VARCHAR[]'}})"
        try:
            return Result(changed=session.native(f"INSERT INTO {name} SELECT {cells} FROM {source}").rows[0][0])
        except SqlError as problem:
            raise SqlError("load", "Error while reading data, error message: " + problem.message) from problem
        finally:
            path.unlink()


serve(BigQuery)
