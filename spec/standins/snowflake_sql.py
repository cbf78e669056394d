"""The SQL side of the stand-in for Snowflake: a session's statements, and results as the wire has them."""

import calendar
import datetime
import gzip
import re

import staged_csv
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from engine import Result, SqlError, parse, typed

EPOCH = datetime.date(1970, 1, 1)
DOUBLE_DIGITS = 10  # The Go driver's manual says that JSON rounds them, but not to how many.
BOUND = {"FIXED": "BIGINT", "REAL": "DOUBLE", "TEXT": "VARCHAR", "BOOLEAN": "BOOLEAN"}
TYPES = {"DOUBLE": "real", "FLOAT": "real", "BOOLEAN": "boolean", "DATE": "date", "TIMESTAMP": "timestamp_ntz"}
STATEMENT_TYPES = {
    exp.Insert: 0x3100,
    exp.Update: 0x3200,
    exp.Delete: 0x3300,
    exp.Copy: 0x3600,
    exp.Use: 0x4300,
    exp.Show: 0x4400,
    exp.Transaction: 0x5000,
    exp.Commit: 0x5000,
    exp.Rollback: 0x5000,
    exp.Create: 0x6000,
    exp.Drop: 0x6000,
    exp.Put: 0x7102,
}


def describe(name, kind):
    decimal = re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", kind)
    if decimal or kind.endswith("INT") or kind == "INTEGER":
        precision, scale = map(int, decimal.groups()) if decimal else (38, 0)
        return {"name": name, "type": "fixed", "precision": precision, "scale": scale, "nullable": True}
    return {"name": name, "type": TYPES.get(kind, "text"), "precision": None, "scale": None, "nullable": True}


def cell(value):
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, float):
        return f"{value:.{DOUBLE_DIGITS}g}"
    if isinstance(value, datetime.datetime):
        micros = calendar.timegm(value.timetuple()) * 10**6 + value.microsecond
        return f"{'-' * (micros < 0)}{abs(micros) // 10**6}.{abs(micros) % 10**6:06}000"
    if isinstance(value, datetime.date):
        return str((value - EPOCH).days)
    return None if value is None else str(value)


def table(**columns):
    return Result(
        [(name, "BIGINT" if isinstance(v, int) else "VARCHAR") for name, v in columns.items()], [columns.values()]
    )


def options_of(properties):
    return {item.name.upper(): item.args["value"] for item in properties if isinstance(item, exp.Property)}


class Session:
    def __init__(self, standin, parameters):
        self.standin, self.settings, self.parameters = standin, standin.settings, parameters
        self.engine = standin.engine.session()
        self.schema, self.in_transaction, self.jobs = None, False, {}
        self.use(self.settings["schema"])

    def use(self, schema):
        self.engine.native(f'USE "{self.settings["database"]}"."{schema}"')
        self.schema = schema

    def execute(self, sql, bindings):
        """The result also has `statement_type`, and after PUT a `transfer`."""
        if any(re.search(pattern, sql) for pattern in self.settings.get("denied", [])):
            raise SqlError("denied", f"Insufficient privileges to operate on account '{self.settings['locator']}'")
        if shown := re.fullmatch(r"SHOW PARAMETERS LIKE '(\w+)'( IN SESSION)?", sql):
            result = table(key=shown[1], value=str(self.parameters[shown[1]]).lower(), default="true", level="SESSION")
            result.statement_type = STATEMENT_TYPES[exp.Show]
            return result
        tree = normalize_identifiers(parse(sql, "snowflake"), dialect="snowflake")
        result = self.run(self.bind(sql, bindings) if bindings else tree)
        if isinstance(tree, exp.Update):
            counts = {"number of rows updated": result.changed, "number of multi-joined rows updated": 0}
            result = table(**counts)
        elif result.changed is not None:
            result = table(
                **{f"number of rows {'inserted' if isinstance(tree, exp.Insert) else 'deleted'}": result.changed}
            )
        elif not result.columns and not isinstance(tree, exp.Put):
            result = table(status="Statement executed successfully.")
        result.statement_type = STATEMENT_TYPES.get(type(tree), 0x1000 if isinstance(tree, exp.Query) else 0x4100)
        return result

    def bind(self, sql, bindings):
        marks = [token for token in self.standin.tokenize(sql) if token.token_type.name == "PLACEHOLDER"]
        if set(bindings) != {str(number + 1) for number in range(len(marks))}:
            raise SqlError("syntax", "Bind variable not set.")
        for number, token in reversed(list(enumerate(marks, 1))):
            sql = f"{sql[: token.start]} :{number} {sql[token.end + 1 :]}"
        tree = normalize_identifiers(parse(sql, "snowflake"), dialect="snowflake")
        for mark in list(tree.find_all(exp.Placeholder)):
            binding = bindings[mark.name]
            if not isinstance(binding["value"], str | None):
                raise SqlError("data", "A bound value must be a string.")
            mark.replace(typed(binding["value"], BOUND[binding["type"]]))
        return tree

    def run(self, tree):
        kind = str(tree.args.get("kind")).upper()
        if isinstance(tree, (exp.Transaction, exp.Commit, exp.Rollback)):
            return self.transact(tree)
        if isinstance(tree, (exp.Create, exp.Drop)):
            self.transact(exp.Commit())
        if isinstance(tree, exp.Use):
            self.use(tree.this.name)
        elif isinstance(tree, exp.Alter) and kind == "SESSION":
            self.parameters.update({item.this.name.upper(): item.expression.this for item in tree.find_all(exp.EQ)})
        elif isinstance(tree, exp.Show) and tree.name == "WAREHOUSES":
            return table(name=self.settings["warehouse"], state="STARTED", type="STANDARD", size="X-Small")
        elif isinstance(tree, exp.Create) and kind == "STAGE":
            server_side = "SNOWFLAKE_SSE" in tree.sql(dialect="snowflake")
            self.standin.stages[tree.this.sql()] = {"files": {}, "server_side": server_side}
        elif isinstance(tree, exp.Drop) and kind == "STAGE":
            self.standin.stages.pop(tree.find(exp.Table).sql(), None)
        elif isinstance(tree, exp.Put):
            result = Result()
            result.transfer = self.standin.transfer(self.stage_name(tree.args["target"]), tree.name.split("/")[-1])
            return result
        elif isinstance(tree, exp.Copy):
            return self.copy(tree)
        else:
            result = self.engine.run(tree.transform(self.answer_context))
            if isinstance(tree, exp.Create) and kind == "SCHEMA":
                self.use(tree.find(exp.Table).db)
            return result
        return Result()

    def answer_context(self, node):
        answers = {
            exp.CurrentRegion: self.settings["region"],
            exp.CurrentAccount: self.settings["locator"],
            exp.CurrentUser: self.settings["user"].upper(),
            exp.CurrentSchema: self.schema,
        }
        return exp.Literal.string(answers[type(node)]) if type(node) in answers else node

    def transact(self, tree):
        begins = isinstance(tree, exp.Transaction)
        if begins != self.in_transaction:
            self.engine.run(tree)
        self.in_transaction = begins
        return Result()

    def stage_name(self, node):
        name = exp.to_table(node.name.removeprefix("@"), dialect="snowflake")
        name = normalize_identifiers(name, dialect="snowflake").sql()
        if name not in self.standin.stages:
            raise SqlError("missing_table", f"Stage '{name}' does not exist or not authorized.")
        return name

    def copy(self, tree):
        target, source = tree.this.find(exp.Table).sql(dialect="duckdb"), tree.args["files"][0]
        files = self.standin.stages[self.stage_name(source.find(exp.Table).this)]["files"]
        kinds = dict(self.engine.native(f"FROM {target} LIMIT 0").columns)
        present = list(kinds)
        columns = [column.name for column in tree.this.expressions] or present
        if missing := set(columns) - set(present):
            raise SqlError("missing_column", f"invalid identifier '{missing.pop()}'")
        if tree.this.expressions and len(list(source.find_all(exp.Parameter))) != len(columns):
            raise SqlError("syntax", "A column list needs a SELECT with as many fields.")
        parameters = {parameter.name.upper(): parameter for parameter in tree.args["params"]}
        form = options_of(parameters["FILE_FORMAT"].expressions)
        nulls = [item.name for item in form["NULL_IF"].find_all(exp.Literal)] if "NULL_IF" in form else ["\\N"]
        quotes = form.get("FIELD_OPTIONALLY_ENCLOSED_BY", exp.Null()).name == '"'
        loaded, rows = [], []
        for name, content in sorted(files.items()):
            records = list(staged_csv.records(gzip.decompress(content).decode(), quotes))
            rows += [[None if text in nulls or not (text or quoted) else text for text, quoted in r] for r in records]
            loaded.append((name, "LOADED", len(records), len(records)))
        fields = [f"unhex(_c{at})" if kinds[name] == "BLOB" else f"_c{at}" for at, name in enumerate(columns)]
        staged_csv.insert(self.engine, target, columns, fields, rows, len(columns))
        if "PURGE" in parameters:
            files.clear()
        return Result(
            [("file", "VARCHAR"), ("status", "VARCHAR"), ("rows_parsed", "INT"), ("rows_loaded", "INT")], loaded
        )
