"""What the stand-ins for AWS share: Signature Version 4 as the service checks it, and a store that speaks S3.

Settings: `region`, `bucket`, and `keys`, a list of { id, secret, token }. STS and the container's agent give the first
of those, for `key_seconds`, to whoever has `identity_token`.
"""

import hashlib
import hmac
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, unquote
from xml.sax.saxutils import escape

from standin import Reply, StandIn, route

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\d{8}/([^/]+)/([^/]+)/aws4_request), ?SignedHeaders=([^,]+), ?Signature=(\w+)"
)
ACCOUNT = "731942058816"
CALLER = f"arn:aws:sts::{ACCOUNT}:assumed-role/quartz-analyst/session"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/quartz-analyst"
LISTED_KEYS = 1000


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def xml(root, **fields):
    inside = "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in fields.items())
    return f"<{root}>{inside}</{root}>"


def refuse(request, status, code, message, **more):
    """In the protocol of the request."""
    if "X-Amz-Target" in request.headers:
        return Reply(status, {"__type": code, "Message": message, **more})
    return Reply(status, xml("Error", Code=code, Message=message), {"Content-Type": "text/xml"})


def signature_of(request, secret, scope, names):
    pairs = [pair.partition("=") for pair in request.raw_query.split("&") if pair]
    query = sorted((quote(unquote(name), safe=""), quote(unquote(value), safe="")) for name, _, value in pairs)
    canonical = [
        request.method,
        request.raw_path if "/s3/" in scope else quote(request.raw_path),
        "&".join(f"{name}={value}" for name, value in query),
        "".join(f"{name}:{' '.join(request.headers.get(name, '').split())}\n" for name in names),
        ";".join(names),
        sha256(request.body),
    ]
    text = "\n".join(["AWS4-HMAC-SHA256", request.headers["X-Amz-Date"], scope, sha256("\n".join(canonical).encode())])
    key = b"AWS4" + secret.encode()
    for step in [*scope.split("/"), text]:
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex()


class Aws(StandIn):
    def __init__(self, settings):
        super().__init__(settings)
        self.objects, self.expired = {}, set()

    def expire(self):
        self.expired |= {key["id"] for key in self.settings["keys"]}

    def state(self):
        return {"objects": sorted(self.objects)}

    def verify(self, request, service):
        found = AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
        if not found:
            raise refuse(request, 403, "MissingAuthenticationToken", "Missing Authentication Token")
        key_id, scope, region, signed_service, names, signature = found.groups()
        names = names.split(";")
        key = next((key for key in self.settings["keys"] if key["id"] == key_id), None)
        if not key or key.get("token") != request.headers.get("X-Amz-Security-Token"):
            raise refuse(request, 400, "UnrecognizedClientException", "The security token in the request is invalid")
        moment = datetime.strptime(request.headers["X-Amz-Date"], "%Y%m%dT%H%M%S%z")
        needed = {"host"} | {name.lower() for name in request.headers if name.lower().startswith("x-amz-")}
        if not (
            (region, signed_service) == (self.settings["region"], service)
            and abs((datetime.now(UTC) - moment).total_seconds()) < 300
            and names == sorted(names)
            and needed <= set(names)
            and (service != "s3" or request.headers.get("X-Amz-Content-Sha256") == sha256(request.body))
            and signature == signature_of(request, key["secret"], scope, names)
        ):
            raise refuse(request, 400, "InvalidSignatureException", "The request signature does not match")
        if key_id in self.expired:
            raise refuse(request, 400, "ExpiredTokenException", "The security token in the request is expired")

    def permit(self, request, action):
        if action in self.settings.get("denied", []):
            raise refuse(request, 400, "AccessDeniedException", f"User: {CALLER} is not authorized to {action}")

    def role_keys(self, token_name):
        key, lasts = self.settings["keys"][0], timedelta(seconds=self.settings.get("key_seconds", 3600))
        end = f"{datetime.now(UTC) + lasts:%Y-%m-%dT%H:%M:%SZ}"
        return {"AccessKeyId": key["id"], "SecretAccessKey": key["secret"], token_name: key["token"], "Expiration": end}

    @route("POST", "/sts/")
    def assume_role_with_web_identity(self, request):
        """The request is not signed."""
        given = request.form()
        if (given.get("Action"), given.get("Version")) != ("AssumeRoleWithWebIdentity", "2011-06-15"):
            raise refuse(request, 400, "InvalidAction", "Could not find the operation")
        if not re.fullmatch(r"[\w+=,.@-]{2,64}", given.get("RoleSessionName", "")):
            raise refuse(request, 400, "ValidationError", "roleSessionName failed to satisfy its constraint")
        if given["WebIdentityToken"] != self.settings["identity_token"]:
            raise refuse(request, 400, "InvalidIdentityToken", f"Cannot verify {given['WebIdentityToken']}")
        if given["RoleArn"] != ROLE:
            raise refuse(request, 403, "AccessDenied", f"Not authorized to assume {given['RoleArn']}")
        inside = xml("AssumedRoleUser", Arn=CALLER) + xml("Credentials", **self.role_keys("SessionToken"))
        action = given["Action"]
        return Reply(200, f"<{action}Response><{action}Result>{inside}</{action}Result></{action}Response>")

    @route("GET", "/v1/credentials")
    def container_keys(self, request):
        if request.headers.get("Authorization") != self.settings["identity_token"]:
            raise Reply(400, f"Cannot verify {request.headers.get('Authorization')}")
        return {**self.role_keys("Token"), "AccountId": ACCOUNT}

    def under(self, location):
        """The keys that an s3:// prefix covers."""
        bucket, _, prefix = location.removeprefix("s3://").partition("/")
        return [key for key in sorted(self.objects) if bucket == self.settings["bucket"] and key.startswith(prefix)]

    def open_bucket(self, request, bucket):
        self.verify(request, "s3")
        if bucket != self.settings["bucket"]:
            raise refuse(request, 404, "NoSuchBucket", "The specified bucket does not exist")

    @route("PUT", r"/([^/]+)/(.+)")
    def put_object(self, request, bucket, key):
        self.open_bucket(request, bucket)
        if "Content-Length" not in request.headers:
            raise refuse(request, 411, "MissingContentLength", "You must provide the Content-Length")
        self.objects[key] = request.body
        return Reply(200)

    @route("DELETE", r"/([^/]+)/(.+)")
    def delete_object(self, request, bucket, key):
        self.open_bucket(request, bucket)
        self.objects.pop(key, None)
        return Reply(204)

    @route("GET", r"/([^/]+)/?")
    def list_objects(self, request, bucket):
        self.open_bucket(request, bucket)
        keys = self.under(f"s3://{bucket}/{request.query.get('prefix', '')}")
        assert request.query["list-type"] == "2" and len(keys) <= LISTED_KEYS
        contents = "".join(xml("Contents", Key=key) for key in keys)
        return Reply(200, f"<ListBucketResult><IsTruncated>false</IsTruncated>{contents}</ListBucketResult>")
