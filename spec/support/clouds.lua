---What each cloud's metadata service answers, as routes for spec.support.web.
local clouds = {}

clouds.TOKEN = "PUT /latest/api/token"
clouds.IDENTITY = "GET /latest/dynamic/instance-identity/document"
clouds.ZONE = "GET /computeMetadata/v1/instance/zone"
clouds.LOCATION = "GET /metadata/instance/compute/location?api-version=2021-02-01&format=text"
clouds.TASK = "GET /v4/task-id/task"

---Nothing listens there: the override must replace its host.
local TASK_URI = "http://127.0.0.1:1/v4/task-id"

---It stands for every identifier in a reply.
clouds.ACCOUNT = "774411228855"

function clouds.aws(region)
  return {
    [clouds.TOKEN] = { needs = { ["x-aws-ec2-metadata-token-ttl-seconds"] = "60" }, body = "AQAE-token==" },
    [clouds.IDENTITY] = {
      needs = { ["x-aws-ec2-metadata-token"] = "AQAE-token==" },
      body = { region = region, availabilityZone = "us-west-2-lax-1a", accountId = clouds.ACCOUNT },
    },
  }
end

function clouds.gcp(zone)
  local body = ("projects/%s/zones/%s"):format(clouds.ACCOUNT, zone)
  return {
    [clouds.ZONE] = {
      needs = { ["metadata-flavor"] = "Google" },
      headers = { ["Metadata-Flavor"] = "Google" },
      body = body,
    },
  }
end

function clouds.azure(location) return { [clouds.LOCATION] = { needs = { metadata = "true" }, body = location } } end

function clouds.ecs(region, launch_type)
  local arn = ("arn:aws:ecs:%s:%s:task/default/task-id"):format(region, clouds.ACCOUNT)
  return { [clouds.TASK] = { body = { TaskARN = arn, LaunchType = launch_type or "FARGATE" } } }
end

clouds.FOUND = {
  EC2 = { routes = clouds.aws("us-west-2"), cloud = "aws", region = "us-west-2" },
  ECS = { routes = clouds.ecs("eu-north-1"), cloud = "aws", region = "eu-north-1" },
  GCP = { routes = clouds.gcp("europe-west4-b"), cloud = "gcp", region = "europe-west4" },
  Azure = { routes = clouds.azure("CanadaCentral"), cloud = "azure", region = "canadacentral" },
}

clouds.BROKEN = {
  ["an HTML error page"] = { ["*"] = { body = "<html>\n<body>blocked</body></html>" } },
  ["an error status"] = { [clouds.LOCATION] = { status = 410, body = "gone" } },
  ["one word for every request"] = { ["*"] = { body = "ok" } },
  ["a redirect"] = {
    ["*"] = { status = 302, headers = { Location = "/to" }, body = "moved" },
    ["GET /to"] = { body = "eastus" },
  },
  ["a 10 MB body"] = { ["*"] = { body = ("a"):rep(1000), copies = 10000 } },
  ["a drip"] = { [clouds.LOCATION] = { raw = true, body = "HTTP/1.0 200\n\n" .. ("a"):rep(60), drip = 0.01 } },
  ["a cut-off body"] = {
    [clouds.LOCATION] = { raw = true, body = "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\neastus" },
  },
  ["a hang"] = { ["*"] = { delay = 60 } },
}

---The variables that send every metadata request to `site`.
function clouds.variables(site, more)
  local variables = {
    BENCHBOX_IMDS_ENDPOINT = site.url,
    AWS_EC2_METADATA_DISABLED = "false",
    ECS_CONTAINER_METADATA_URI_V4 = TASK_URI,
  }
  for name, value in pairs(more or {}) do
    variables[name] = value
  end
  return variables
end

return clouds
