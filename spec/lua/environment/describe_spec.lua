local environment = require("benchbox.environment")
local json = require("benchbox.json")
local system = require("benchbox.system")

local UNAVAILABLE = { source = "unavailable", collection_status = "unavailable" }

local function summary(info, observation)
  local blocks, platform = environment.describe(info, observation)
  local runtime, deployment = blocks.platform_runtime, platform.deployment
  local words = { runtime.runtime_type, runtime.source, runtime.collection_status, deployment.deployment_type }
  return table.concat(words, " ") .. " " .. deployment.endpoint_class
end

describe("environment.describe", function()
  it("describes the client twice over, and never names it", function()
    local blocks = environment.describe({}, {})
    local machine = system.describe()
    assert.same({ machine.os .. " " .. machine.release, machine.arch }, { blocks.os, blocks.arch })
    assert.near(machine.memory_bytes / 2 ^ 30, blocks.memory_gb, 0.006)
    local allowed = " os arch cpu_count memory_gb cpu_model cpu_vendor cpu_identity_provenance "
    assert.matches("^machine_%x+$", blocks.client_host.machine_id)
    blocks.client_host.machine_id = nil
    for key, value in pairs(blocks.client_host) do
      assert.equal(value, blocks[key])
      assert.truthy(allowed:find(" " .. key .. " ", 1, true), key)
    end
  end)

  it("claims nothing when nothing is known", function()
    local blocks, platform = environment.describe({}, {})
    assert.equal("unknown unavailable unavailable unknown unknown", summary({}, {}))
    for _, block in ipairs({ blocks.container, platform.cloud, platform.compute, platform.storage }) do
      assert.same(UNAVAILABLE, block)
    end
  end)

  it("gives the contract's embedded process", function()
    local observation =
      { deployment = { connection_mode = "in-memory" }, settings = { threads = 4 }, metadata = { build = "x" } }
    local blocks, platform = environment.describe({ embedded = true }, observation)
    assert.equal(
      "local_process observed available embedded embedded_process",
      summary({ embedded = true }, observation)
    )
    assert.same({ "Linux", blocks.arch }, { blocks.platform_runtime.os, blocks.platform_runtime.arch })
    assert.same({
      deployment_type = "embedded",
      connection_mode = "in-memory",
      endpoint_class = "embedded_process",
      metadata_source = "observed",
      collection_status = "available",
    }, platform.deployment)
    assert.same({ settings = { threads = 4 }, build = "x" }, platform.raw_metadata)
    local dataframe = summary({ embedded = true }, { runtime_type = "dataframe_process" })
    assert.equal("dataframe_process observed available dataframe embedded_process", dataframe)
  end)

  it("never takes a local port or socket for a process or a container, whatever the adapter says", function()
    for _, info in ipairs({
      { host = "localhost", address = "127.0.0.1", port = 5432 },
      { address = "::1" },
      { socket = "/s" },
    }) do
      for _, claim in ipairs({ "unknown", "local_process", "dataframe_process", "docker_container", "remote_server" }) do
        local observation = { runtime_type = claim, source = "observed" }
        assert.equal("unknown unavailable unavailable self_hosted localhost_port", summary(info, observation))
      end
    end
  end)

  it("infers a remote server, and a managed one only from a database service's own domain", function()
    local function at(host) return summary({ host = host, address = "192.0.2.1" }, {}) end
    for _, host in ipairs({ "db.example", "ec2-1.compute.amazonaws.com", "a.rds.amazonaws.com.example" }) do
      assert.equal("remote_server inferred partial self_hosted remote_host", at(host))
    end
    assert.equal("managed_cloud inferred partial managed_cloud cloud_endpoint", at("a.b.us-east-1.RDS.amazonaws.com."))
  end)

  it("gives the contract's managed warehouse", function()
    local blocks, platform = environment.describe({ address = "127.0.0.1", port = 1 }, {
      runtime_type = "managed_cloud",
      cloud = { provider = "aws", region = "us-east-1" },
      compute = { result_cache_enabled = false },
    })
    assert.same(
      { runtime_type = "managed_cloud", collection_status = "partial", source = "requested" },
      blocks.platform_runtime
    )
    assert.same({
      deployment_type = "managed_cloud",
      endpoint_class = "cloud_endpoint",
      metadata_source = "requested",
      collection_status = "partial",
    }, platform.deployment)
    assert.same(
      { provider = "aws", region = "us-east-1", source = "requested", collection_status = "partial" },
      platform.cloud
    )
    assert.same({ result_cache_enabled = false, source = "requested", collection_status = "partial" }, platform.compute)
  end)

  it("gives the contract's serverless engine", function()
    local observation = { runtime_type = "serverless", storage = { table_format = "parquet" } }
    local _, platform = environment.describe({}, observation)
    assert.equal("serverless requested partial managed_cloud cloud_endpoint", summary({}, observation))
    assert.same({ "serverless", "parquet" }, { platform.deployment.connection_mode, platform.storage.table_format })
  end)

  it("gives the contract's unavailable metadata", function()
    local cloud = { provider = "gcp", region_collection_status = "unavailable", source = "unavailable" }
    local blocks, platform = environment.describe(
      {},
      { runtime_type = "managed_cloud", error_class = "Forbidden", cloud = cloud }
    )
    assert.same({
      runtime_type = "managed_cloud",
      collection_status = "unavailable",
      source = "unavailable",
      collection_error_class = "Forbidden",
    }, blocks.platform_runtime)
    assert.same(
      { "unavailable", "unavailable" },
      { platform.deployment.metadata_source, platform.deployment.collection_status }
    )
    assert.same({ "gcp", "unavailable" }, { platform.cloud.provider, platform.cloud.collection_status })
    assert.is_nil(cloud.collection_status)
  end)

  it("keeps a block's own provenance, and calls nothing complete after an error", function()
    local observation = {
      source = "observed",
      cloud = { region = "a", source = "inferred" },
      compute = { node_count = 2 },
      storage = { table_format = "delta", collection_status = "error" },
    }
    local _, platform = environment.describe({}, observation)
    assert.same({ region = "a", source = "inferred", collection_status = "partial" }, platform.cloud)
    assert.same({ node_count = 2, source = "observed", collection_status = "available" }, platform.compute)
    assert.same({ table_format = "delta", source = "observed", collection_status = "error" }, platform.storage)
    observation.error_class = "permission"
    assert.equal("partial", select(2, environment.describe({}, observation)).compute.collection_status)
  end)

  it("does not raise on values of the wrong type", function()
    local names =
      "address port host socket runtime_type source error_class deployment cloud compute storage settings metadata"
    for _, value in ipairs({ true, 5, "text", {}, json.null }) do
      assert.is_string(summary(value, value))
      for name in names:gmatch("%S+") do
        assert.is_string(summary({ address = "127.0.0.1", [name] = value }, { [name] = value }))
      end
    end
  end)
end)
