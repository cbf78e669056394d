"""Snowflake's session protocol, as its Go and Python drivers speak it, and the three kinds of stage storage.

Settings: `account`, `locator`, `user`, `password`, `token`, `oauth_token`, `database`, `schema`, `warehouse`, `role`,
`region`, `stage` (S3, AZURE, GCS or GCS_LINK), `token_seconds`, `wait_seconds`, `denied`, patterns of statements,
and `early_aborts`, how many aborts of each statement come before it counts as executing.
It leaves the user's key in its folder as key.p8 and locked.p8, and the stores' certificate as ca.pem.
"""

import base64
import datetime
import gzip
import hashlib
import json
import re
import secrets
import ssl
import threading
import time
import uuid
from pathlib import Path

import aws
import sqlglot
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from snowflake_sql import Session, cell, describe
from standin import Reply, Server, StandIn, route, serve

PEM, PKCS8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
BUCKET, STORAGE_ACCOUNT, SERVICE = "sfc-stage-7q2x", "sfcstore7q2x", "service-7q2x"
ERRORS = {
    "syntax": ("001003", "42000"),
    "missing_table": ("002003", "42S02"),
    "missing_column": ("000904", "42000"),
    "denied": ("003001", "42501"),
    "constraint": ("100072", "22000"),
    "data": ("100038", "22018"),
    "cancelled": ("000604", "57014"),
    "other": ("000603", "XX000"),
}


def success(data, code=None):
    return {"data": data, "code": code, "message": None, "success": True}


def failure(code, message, data=None):
    return Reply(200, {"data": data, "code": code, "message": message, "success": False})


def from_base64url(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def digest(data):
    return base64.b64encode(hashlib.sha256(data).digest()).decode()


def self_signed(key, names):
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stand-in")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name) for name in names]), False)
    return builder.sign(key, hashes.SHA256()).public_bytes(PEM)


class Snowflake(StandIn):
    dialect = "snowflake"

    def __init__(self, settings):
        self.catalog = settings["database"]
        super().__init__(settings)
        self.engine.session().native(f'CREATE SCHEMA "{settings["schema"]}"')
        self.tokens, self.masters, self.chunks, self.stages, self.grants, self.given = {}, {}, {}, {}, {}, []
        self.key = rsa.generate_private_key(65537, 2048)
        Path("key.p8").write_bytes(self.key.private_bytes(PEM, PKCS8, serialization.NoEncryption()))
        lock = serialization.BestAvailableEncryption(settings["passphrase"].encode())
        Path("locked.p8").write_bytes(self.key.private_bytes(PEM, PKCS8, lock))
        self.store_host = self.start_store()

    def start_store(self):
        """Drivers reach a stage only by TLS, under a name. Every name that ends in localhost is loopback."""
        names = ["store.localhost", "*.store.localhost"]
        Path("ca.pem").write_bytes(self_signed(self.key, names))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("ca.pem", "key.p8")
        store = Server(0, self, True)
        store.socket = context.wrap_socket(store.socket, server_side=True)
        threading.Thread(target=store.serve_forever, daemon=True).start()
        return f"store.localhost:{store.server_address[1]}"

    def tokenize(self, sql):
        return sqlglot.tokenize(sql, read=self.dialect)

    def refusal(self, status):
        return Reply(status, "<html>refused</html>")

    def expire(self):
        self.tokens = {token: (session, 0) for token, (session, _) in self.tokens.items()}

    def state(self):
        sessions = {id(session) for session in self.masters.values()}
        return {"stages": sorted(self.stages), "sessions": len(sessions), "secrets": self.given}

    def secret(self):
        self.given.append("made-" + secrets.token_urlsafe(24))
        return self.given[-1]

    def accepts_jwt(self, token):
        head, claims, signature = token.split(".")
        public = self.key.public_key()
        try:
            public.verify(from_base64url(signature), f"{head}.{claims}".encode(), padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            return False
        claims, subject = (
            json.loads(from_base64url(claims)),
            f"{self.settings['account']}.{self.settings['user']}".upper(),
        )
        der = public.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
        return (
            json.loads(from_base64url(head))["alg"] == "RS256"
            and (claims["sub"], claims["iss"]) == (subject, f"{subject}.SHA256:{digest(der)}")
            and time.time() - 60 < claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
        )

    def accepts(self, data):
        method, token = data.get("AUTHENTICATOR"), data.get("TOKEN")
        if method == "SNOWFLAKE_JWT":
            return self.accepts_jwt(token)
        tokens = {"PROGRAMMATIC_ACCESS_TOKEN": self.settings["token"], "OAUTH": self.settings["oauth_token"]}
        return token == tokens[method] if method else data.get("PASSWORD") == self.settings["password"]

    def grant(self, session):
        token, master, seconds = self.secret(), self.secret(), self.settings.get("token_seconds", 3600)
        self.tokens[token], self.masters[master] = (session, time.time() + seconds), session
        return token, master, seconds

    @route("POST", "/session/v1/login-request")
    def log_in(self, request):
        data, settings = request.json()["data"], self.settings
        if not (data["CLIENT_APP_ID"] and data["CLIENT_APP_VERSION"] and request.headers["User-Agent"]):
            return self.refusal(400)
        user = data.get("LOGIN_NAME", settings["user"] if "TOKEN" in data else "")
        named = (data["ACCOUNT_NAME"].lower(), user.lower()) == (settings["account"], settings["user"])
        if not (named and self.accepts(data)):
            return failure("390100", "Incorrect username or password was specified.", {"nextAction": "RETRY_LOGIN"})
        if request.query.get("roleName", settings["role"]).upper() != settings["role"]:
            return failure("390189", f"Role '{request.query['roleName'].upper()}' does not exist or not authorized.")
        token, master, seconds = self.grant(Session(self, {"USE_CACHED_RESULT": True, **data["SESSION_PARAMETERS"]}))
        place = {f"{kind}Name": settings[kind] for kind in ("database", "schema", "warehouse", "role")}
        tokens = {"token": token, "masterToken": master, "validityInSeconds": seconds}
        parameters = [{"name": "SERVICE_NAME", "value": SERVICE}]
        return success({**tokens, "serverVersion": "9.40.1", "sessionInfo": place, "parameters": parameters})

    def token_of(self, request):
        found = re.fullmatch(r'Snowflake Token="(.+)"', request.headers.get("Authorization", ""))
        if not found:
            raise self.refusal(401)
        return found[1]

    def session_of(self, request):
        session, ends = self.tokens.get(self.token_of(request), (None, 0))
        if session not in self.masters.values():
            raise failure("390111", "Session no longer exists. New login required to access the service.")
        if time.time() > ends:
            raise failure("390112", "Your session has expired. Please login again.")
        return session

    @route("POST", "/session/token-request")
    def renew(self, request):
        session, body = self.masters.get(self.token_of(request)), request.json()
        if not session or body["requestType"] != "RENEW" or self.tokens[body["oldSessionToken"]][0] is not session:
            return failure("390114", "Authentication token has expired. The user must authenticate again.")
        token, master, seconds = self.grant(session)
        return success({"sessionToken": token, "validityInSecondsST": seconds, "masterToken": master})

    @route("POST", "/session")
    def log_out(self, request):
        session = self.session_of(request)
        if request.query["delete"] == "true":
            self.masters = {master: other for master, other in self.masters.items() if other is not session}
        return success(None)

    @route("POST", "/queries/v1/query-request")
    def query(self, request):
        session, body, key = self.session_of(request), request.json(), str(uuid.UUID(request.query["requestId"]))
        routed = request.headers["X-Snowflake-Service"] == SERVICE
        if not routed or body["sequenceId"] < 1 or "request_guid" not in request.query:
            return self.refusal(400)
        is_transfer = re.match(r"(/\*.*\*/|\s)*(put|get)\s", body["sqlText"], re.IGNORECASE)
        if is_transfer and request.headers["Accept"] != "application/json":
            message = "Unsupported feature 'unsupported_requested_format:snowflake'."
            return failure("000002", message, {"sqlState": "0A000"})
        if not is_transfer and request.headers["Accept"] != "application/snowflake":
            return self.refusal(400)
        if key not in session.jobs or not request.query.keys() >= {"retryCount", "clientStartTime"}:
            session.jobs[key] = session.engine.start(
                body["sqlText"], lambda sql: session.execute(sql, body.get("bindings"))
            )
        return self.outcome(session, key)

    @route("GET", "/queries/([0-9a-f-]+)/result")
    def wait(self, request, key):
        return self.outcome(self.session_of(request), key)

    @route("POST", "/queries/v1/abort-request")
    def abort(self, request):
        job = self.session_of(request).jobs.get(request.json()["requestId"])
        if job:
            job.aborts = getattr(job, "aborts", 0) + 1
        if job and job.aborts > self.settings.get("early_aborts", 0) and job.cancel():
            return success(None)
        return failure("000605", "Identified SQL statement is not currently executing.")

    def outcome(self, session, key):
        job = session.jobs[key]
        if not job.wait(self.settings.get("wait_seconds", 45)):
            return success({"queryId": key, "getResultUrl": f"/queries/{key}/result"}, "333334")
        if job.error:
            code, state = ERRORS[job.error.kind]
            return failure(code, job.error.message, {"errorCode": code, "sqlState": state, "queryId": key})
        if hasattr(job.result, "transfer"):
            return success(job.result.transfer)
        rows, size = [[cell(value) for value in row] for row in job.result.rows], self.page_rows
        data = {
            "parameters": [],
            "rowtype": [describe(*column) for column in job.result.columns],
            "rowset": rows[:size],
        }
        data.update(total=len(rows), returned=len(rows), queryId=key, queryResultFormat="json")
        data.update(statementTypeId=job.result.statement_type, finalSchemaName=session.schema)
        if len(rows) > size:
            data["chunkHeaders"] = {"x-amz-server-side-encryption-customer-key": self.secret()}
            pages = (rows[start : start + size] for start in range(size, len(rows), size))
            data["chunks"] = [self.store_chunk(page, data["chunkHeaders"]) for page in pages]
        return success(data)

    def store_chunk(self, rows, headers):
        signature = self.secret()
        self.chunks[signature] = (gzip.compress(json.dumps(rows)[1:-1].encode(), 1), headers)
        return {"url": f"{self.storage_url}/results/data?Signature={signature}", "rowCount": len(rows)}

    @route("GET", "/results/data", storage=True)
    def chunk(self, request):
        body, headers = self.chunks[request.query["Signature"]]
        if "Authorization" in request.headers or any(request.headers[name] != headers[name] for name in headers):
            return self.refusal(400)
        return Reply(200, body)

    def transfer(self, stage, file_name):
        kind, folder, token = self.settings.get("stage", "S3"), f"stages/{uuid.uuid4()}/", self.secret()
        info = {"locationType": kind.removesuffix("_LINK"), "location": f"{BUCKET}/{folder}", "path": folder}
        info.update(region="us-west-2", endPoint=self.store_host, presignedUrl=None, storageAccount=None, creds={})
        if kind == "S3":
            info["creds"] = {"AWS_KEY_ID": self.secret(), "AWS_SECRET_KEY": self.secret(), "AWS_TOKEN": token}
        elif kind == "AZURE":
            info.update(storageAccount=STORAGE_ACCOUNT, creds={"AZURE_SAS_TOKEN": f"?sv=2021-08-06&sig={token}"})
        elif kind == "GCS":
            info["creds"] = {"GCS_ACCESS_TOKEN": token}
        else:
            info["presignedUrl"] = f"https://{self.store_host}/{BUCKET}/{folder}{file_name}?Signature={token}"
        info["isClientSideEncrypted"] = not self.stages[stage]["server_side"] or self.settings.get("encrypt", False)
        material = {"queryStageMasterKey": self.secret(), "smkId": 1} if info["isClientSideEncrypted"] else None
        self.grants[folder] = (stage, kind, token, info["creds"])
        return {"command": "UPLOAD", "src_locations": [file_name], "stageInfo": info, "encryptionMaterial": material}

    def may_upload(self, request, in_bucket, kind, token, creds):
        headers, owner = request.headers, request.headers["Host"].removesuffix(self.store_host)
        if kind == "S3":
            _, scope, region, _, names, signature = aws.AUTHORIZATION.fullmatch(headers["Authorization"]).groups()
            return (
                (owner, in_bucket, region) == (BUCKET + ".", None, "us-west-2")
                and f"={creds['AWS_KEY_ID']}/" in headers["Authorization"]
                and headers["X-Amz-Security-Token"] == token
                and headers["x-amz-meta-sfc-digest"] == digest(request.body)
                and signature == aws.signature_of(request, creds["AWS_SECRET_KEY"], scope, names.split(";"))
            )
        if kind == "AZURE":
            signed = request.query.get("sig") == token and "Authorization" not in headers
            return signed and in_bucket and owner == STORAGE_ACCOUNT + "." and headers["x-ms-blob-type"] == "BlockBlob"
        if kind == "GCS":
            return in_bucket and headers["Authorization"] == f"Bearer {token}"
        return in_bucket and request.query.get("Signature") == token and "Authorization" not in headers

    @route("PUT", f"/({BUCKET}/)?(stages/[^/]+/)([^/]+)", storage=True)
    def upload(self, request, in_bucket, folder, name):
        stage, *grant = self.grants[folder]
        if not self.may_upload(request, in_bucket, *grant):
            return self.refusal(403)
        self.stages[stage]["files"][name] = request.body
        return Reply(201 if grant[0] == "AZURE" else 200)


serve(Snowflake)
