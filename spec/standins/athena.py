"""Amazon Athena's API, after botocore's service model and the user guide. DuckDB stands in for the engine.

Settings, beside those in aws.py: `workgroup`, `denied` (actions), `reuses` (whatever the request says), and `results`:
where the workgroup keeps them, which is "s3", "managed" or, as in a new account, "nowhere". `quotas` amends QUOTAS.
"""

import gzip
import json
import re
import time
import uuid
from decimal import Decimal
from pathlib import Path

from aws import Aws, refuse
from sqlglot import exp
from standin import route, serve

from engine import Result, SqlError, parse

INPUTS = {
    "StartQueryExecution": {
        *("QueryString", "ClientRequestToken", "QueryExecutionContext", "ResultConfiguration", "WorkGroup"),
        *("ExecutionParameters", "ResultReuseConfiguration"),
    },
    "GetQueryExecution": {"QueryExecutionId"},
    "GetQueryResults": {"QueryExecutionId", "NextToken", "MaxResults"},
    "StopQueryExecution": {"QueryExecutionId"},
    "GetWorkGroup": {"WorkGroup"},
    "GetTableMetadata": {"CatalogName", "DatabaseName", "TableName", "WorkGroup"},
}
# Calls a second, and the burst. StartQueryExecution's 20 is left out, as queries end far sooner here than on Athena.
QUOTAS = {"GetQueryExecution": (100, 200), "GetQueryResults": (100, 200)}
TYPES = {"HUGEINT": "bigint", "BLOB": "varbinary"}
ERROR_TYPES = {"syntax": 1006, "missing_table": 1301, "missing_column": 1006, "data": 1100}
HIVE_TYPE = re.compile(r"binary|string|int|bigint|double|boolean|date|timestamp|decimal\(\d+,\d+\)")
CREATE_TABLE = re.compile(
    r"CREATE EXTERNAL TABLE (?:(\w+)\.)?(\w+) \((.*?)\) (?:STORED AS PARQUET|ROW FORMAT DELIMITED FIELDS TERMINATED BY '(.)')"
    r" LOCATION '(s3://[^']+)/'(?: TBLPROPERTIES \((.*)\))?"
)
ENGINE = {"SelectedEngineVersion": "AUTO", "EffectiveEngineVersion": "Athena engine version 3"}


def column_info(name, kind):
    exact = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", kind)
    if exact:
        return {"Name": name, "Type": "decimal", "Precision": int(exact[1]), "Scale": int(exact[2])}
    return {"Name": name, "Type": TYPES.get(kind, kind.lower()), "Precision": 0, "Scale": 0}


def datum(value):
    if value is None:
        return {}
    if isinstance(value, Decimal):
        return {"VarCharValue": f"{value:f}"}
    return {"VarCharValue": str(value).lower() if isinstance(value, bool) else str(value)}


def keep_scale(node):
    """An average of decimals has the scale of its input, which is 2 in TPC-H."""
    is_decimal = isinstance(node, exp.Avg) and not isinstance(node.this, exp.Cast)
    return exp.cast(node.copy(), "DECIMAL(38, 2)") if is_decimal else node


class Athena(Aws):
    dialect, catalog = "trino", "awsdatacatalog"

    def __init__(self, settings):
        super().__init__(settings)
        self.queries, self.tokens, self.tables, self.allowances = {}, {}, {}, {}
        self.output = f"s3://{settings['bucket']}/garnet-results/"
        session = self.engine.session()
        session.native('CREATE SCHEMA "default"')
        session.native("CREATE MACRO main.form_decode(text) AS url_decode(replace(text, '+', ' '))")

    def state(self):
        return {**super().state(), "tables": sorted(".".join(name) for name in self.tables)}

    @route("POST", "/")
    def call(self, request):
        self.verify(request, "athena")
        service, _, action = request.headers.get("X-Amz-Target", "").partition(".")
        is_json = request.headers["Content-Type"] == "application/x-amz-json-1.1"
        if service != "AmazonAthena" or action not in INPUTS or not is_json:
            raise refuse(request, 400, "UnknownOperationException", action)
        self.permit(request, action)
        self.throttle(request, action)
        given = request.json()
        if set(given) - INPUTS[action] or given.get("WorkGroup") not in (None, "primary", self.settings["workgroup"]):
            raise refuse(request, 400, "InvalidRequestException", "unknown member, or WorkGroup is not found")
        return getattr(self, re.sub("(?<=.)([A-Z])", r"_\1", action).lower())(request, given)

    def throttle(self, request, action):
        quotas = {**QUOTAS, **self.settings.get("quotas", {})}
        if action not in quotas:
            return
        rate, burst = quotas[action]
        with self.lock:
            now = time.monotonic()
            left, then = self.allowances.get(action, (burst, now))
            left = min(burst, left + (now - then) * rate)
            if left < 1:
                raise refuse(request, 400, "ThrottlingException", "Rate exceeded")
            self.allowances[action] = (left - 1, now)

    def output_for(self, given):
        own = self.output if self.settings.get("results") == "s3" else None
        return given.get("ResultConfiguration", {}).get("OutputLocation", own)

    def get_work_group(self, _, given):
        output = self.output_for({})
        settings = {
            "ResultConfiguration": {"OutputLocation": output} if output else {},
            "ManagedQueryResultsConfiguration": {"Enabled": self.settings.get("results") == "managed"},
            "EnforceWorkGroupConfiguration": False,
            "EngineVersion": ENGINE,
        }
        return {"WorkGroup": {"Name": given["WorkGroup"], "State": "ENABLED", "Configuration": settings}}

    def get_table_metadata(self, request, given):
        table = self.tables.get((given["DatabaseName"], given["TableName"]))
        if not table or given["CatalogName"] != "AwsDataCatalog":
            raise refuse(request, 400, "MetadataException", "EntityNotFoundException: Table not found")
        return {"TableMetadata": {"Name": given["TableName"], "Parameters": table}}

    def start_query_execution(self, request, given):
        sql, token = given["QueryString"], given.get("ClientRequestToken", "")
        if not (32 <= len(token) <= 128 and 1 <= len(sql.encode()) <= 262144):
            raise refuse(request, 400, "InvalidRequestException", "ClientRequestToken or QueryString is invalid")
        if not self.output_for(given) and self.settings.get("results") != "managed":
            raise refuse(request, 400, "InvalidRequestException", "No output location provided.")
        try:
            created = CREATE_TABLE.fullmatch(sql)
            tree = None if created else parse(sql, self.dialect)
            is_table = isinstance(tree, exp.Create) and tree.kind == "TABLE" and not tree.expression
            if is_table or isinstance(tree, exp.Transaction):
                raise SqlError("syntax", "No location was specified for table, or the statement is not supported")
        except SqlError as error:
            more = {"AthenaErrorCode": "MALFORMED_QUERY"}
            raise refuse(request, 400, "InvalidRequestException", error.message, **more) from error
        with self.lock:
            if token not in self.tokens:
                session, schema = self.engine.session(), given.get("QueryExecutionContext", {}).get("Database")
                job = session.start(sql, lambda _: self.run(session, schema or "default", tree, created))
                self.tokens[token] = str(uuid.uuid4())
                self.queries[self.tokens[token]] = (given, tree, job)
        if self.queries[self.tokens[token]][0] != given:
            raise refuse(request, 400, "InvalidRequestException", "Idempotent parameters do not match")
        return {"QueryExecutionId": self.tokens[token]}

    def run(self, session, schema, tree, created):
        session.native(f"SET search_path = '{self.catalog}.\"{schema}\",{self.catalog}.main'")
        if created:
            return self.create_table(session, created[1] or schema, *created.groups()[1:])
        for function in tree.find_all(exp.Anonymous):
            function.set("this", function.name.replace("url_decode", "form_decode"))
        result = session.run(tree.transform(keep_scale))
        target = tree.find(exp.Table)
        name = target and (target.db or schema, target.name)
        if isinstance(tree, exp.Drop):
            self.tables.pop(name, None)  # Its files stay.
        elif isinstance(tree, exp.Insert):
            folder = self.tables[name]["location"].split("/", 3)[3]
            self.objects[f"{folder}/{uuid.uuid4()}"] = b"PAR1"
        return result

    def create_table(self, session, schema, name, columns, delimiter, location, properties):
        columns = [column.split(" ") for column in columns.split(", ")]
        if not all(HIVE_TYPE.fullmatch(kind) for _, kind in columns):
            raise SqlError("syntax", "cannot recognize the column's type")
        session.native(f'CREATE TABLE "{schema}".{name} ({", ".join(" ".join(column) for column in columns)})')
        self.tables[schema, name] = {"location": location, **dict(re.findall("'(.*?)' = '(.*?)'", properties or ""))}
        rows = [row for key in self.under(location + "/") if delimiter for row in self.read_text(key, delimiter)]
        if rows:
            path = Path(self.settings["folder"], str(uuid.uuid4()))
            path.write_text("".join(json.dumps({"r": row}) + "\n" for row in rows))
            cells = ", ".join(f"TRY_CAST(r[{index}] AS {kind})" for index, (_, kind) in enumerate(columns, 1))
            source = f"read_json('{path}', format = 'newline_delimited', columns = {{r: 'VARCHAR[]'}})"
            session.native(f'INSERT INTO "{schema}".{name} SELECT {cells} FROM {source}')
            path.unlink()
        return Result()

    def read_text(self, key, delimiter):
        """As LazySimpleSerDe reads it: no quotes, no escapes, any line break ends a row, and a bad value is NULL."""
        if key.rpartition("/")[2][0] in "._":
            return []
        data = gzip.decompress(self.objects[key]) if key.endswith(".gz") else self.objects[key]
        return [[None if f == "\\N" else f for f in line.decode().split(delimiter)] for line in data.splitlines()]

    def find(self, request, given):
        if given["QueryExecutionId"] not in self.queries:
            raise refuse(request, 400, "InvalidRequestException", "QueryExecution was not found")
        return self.queries[given["QueryExecutionId"]]

    def get_query_execution(self, request, given):
        started, tree, job = self.find(request, given)
        outcome = job.outcome()
        status = {"State": {"running": "RUNNING", "ok": "SUCCEEDED", "cancelled": "CANCELLED"}.get(outcome, "FAILED")}
        if outcome == "running" and not job.executing:
            status["State"] = "QUEUED"
        if status["State"] == "FAILED":
            status["StateChangeReason"] = job.error.message
            status["AthenaError"] = {"ErrorCategory": 2, "ErrorType": ERROR_TYPES.get(outcome, 1000)}
        off = {"ResultReuseByAgeConfiguration": {"Enabled": False}}
        statistics = {"ResultReuseInformation": {"ReusedPreviousResult": self.settings.get("reuses", False)}}
        if job.ended:
            statistics["TotalExecutionTimeInMillis"] = round((job.ended - job.started) * 1000)
            statistics["DataScannedInBytes"] = self.settings.get("scanned_bytes", 0)
        output = self.output_for(started)
        execution = {
            **given,
            "StatementType": "DML" if isinstance(tree, (exp.Query, exp.Insert)) else "DDL",
            "ResultConfiguration": {"OutputLocation": f"{output}{given['QueryExecutionId']}.csv"} if output else {},
            "ResultReuseConfiguration": started.get("ResultReuseConfiguration", off),
        }
        return {"QueryExecution": {**execution, "Status": status, "Statistics": statistics, "EngineVersion": ENGINE}}

    def get_query_results(self, request, given):
        _, _, job = self.find(request, given)
        size, start = given.get("MaxResults", 1000), int(given.get("NextToken", 0))
        if job.outcome() != "ok" or not 1 <= size <= 1000:
            raise refuse(request, 400, "InvalidRequestException", "Query has not yet finished, or MaxResults is bad")
        result, end = job.result, start + min(size, self.page_rows)
        rows = [[name for name, _ in result.columns], *result.rows] if result.columns else []
        columns = [("rows", "BIGINT")] if result.changed is not None else result.columns
        found = {
            "Rows": [{"Data": [datum(value) for value in row]} for row in rows[start:end]],
            "ResultSetMetadata": {"ColumnInfo": [column_info(*column) for column in columns]},
        }
        more = {"NextToken": str(end)} if end < len(rows) else {}
        return {**more, "ResultSet": found, "UpdateCount": result.changed or 0}

    def stop_query_execution(self, request, given):
        self.find(request, given)[2].cancel()
        return {}


serve(Athena)
