local bundle = require("benchbox.bundle")
local json = require("benchbox.json")
local reader = require("benchbox.result.read")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

describe("reader.normalize", function()
  it("gives an old bundle the blocks it lacks, guessing nothing from its name or host", function()
    local raw =
      sample.bundle({ environment = { os = "Darwin 25", cpu_count = 10 }, ["platform.config.host"] = "localhost" })
    local view = reader.normalize(raw)
    assert.same({ os = "Darwin 25", cpu_count = 10 }, view.environment.client_host)
    assert.same(
      { runtime_type = "unknown", collection_status = "unavailable", source = "unavailable" },
      view.environment.platform_runtime
    )
    assert.equal("unknown", view.platform.deployment.endpoint_class)
    for _, block in ipairs({ "deployment", "cloud", "compute", "storage" }) do
      assert.equal("unavailable", view.platform[block].collection_status)
    end
    assert.is_nil(raw.environment.client_host)
  end)

  it("prefers client_host to the flat keys", function()
    local view =
      reader.normalize(sample.bundle({ environment = { os = "old", arch = "old", client_host = { os = "new" } } }))
    assert.same({ os = "new" }, view.environment.client_host)
  end)

  it("leaves null fields out, and keeps empty arrays", function()
    local view =
      reader.normalize(sample.bundle({ ["environment.client_link"] = sample.client_link(), errors = json.array() }))
    assert.is_nil(view.environment.client_link.collection_error_class)
    assert.is_true(json.is_array(view.errors))
  end)

  it("completes old rows, and finds failures that only `errors` lists", function()
    local view = reader.normalize(sample.bundle({
      queries = { { id = "1", ms = 5, iter = 0 }, { id = "1", ms = 4 }, { id = "2", ms = 0 } },
      errors = { { phase = "query", query_id = "2" }, { phase = "query", query_id = "3" } },
      ["summary.validation"] = { status = "PARTIAL" },
    }))
    assert.same({
      { id = "1", ms = 5, iter = 0, run_type = "warmup", status = "SUCCESS" },
      { id = "1", ms = 4, iter = 1, run_type = "measurement", status = "SUCCESS" },
      { id = "2", ms = 0, iter = 1, run_type = "measurement", status = "FAILED" },
      { id = "3", iter = 1, run_type = "measurement", status = "FAILED" },
    }, view.queries)
    assert.equal("partial", view.summary.validation)
  end)
end)

describe("reader.read", function()
  it("reads a bundle saved with a byte-order mark, CRLF or as UTF-16", function()
    local dir <close> = shell.folder()
    local value = sample.bundle({ ["benchmark.name"] = "été" })
    local text = json.encode(value)
    local utf16 = ("\u{FEFF}" .. text):gsub(utf8.charpattern, function(c) return ("<H"):pack(utf8.codepoint(c)) end)
    for _, bytes in ipairs({ "\u{FEFF}" .. text:gsub("\n", "\r\n"), utf16 }) do
      assert.same(value, select(2, reader.read(dir:write("résultat 1.json", bytes))))
    end
  end)

  it("names the file and the cause", function()
    local dir <close> = shell.folder()
    for bytes, cause in pairs({
      [""] = "not valid JSON",
      ["null"] = "not a result bundle",
      ['{"version":"2.2"}'] = "run: is required %(and 4 more",
    }) do
      local view, message = reader.read(dir:write("b.json", bytes))
      assert.is_nil(view)
      assert.matches("b.json: .*" .. cause, message)
    end
  end)
end)

describe("reader.read, for the public form", function()
  it("gives what sanitize would", function()
    local dir <close> = shell.folder()
    local value =
      sample.bundle({ ["platform.raw_config.host"] = "db7", ["environment.client_link"] = sample.client_link() })
    local result = assert(reader.read(dir:write("a.json", json.encode(value)), { public = true }))
    assert.same(reader.normalize(bundle.sanitize(value)), result)
    assert.matches("^host_%x+$", result.platform.raw_config.host)
  end)

  it("names a bad file", function()
    local dir <close> = shell.folder()
    local file = dir:write("a.json", "[]")
    local message = file .. ": must be an object; this is not a result bundle"
    assert.same({ nil, message }, { reader.read(file, { public = true }) })
  end)
end)

describe("reader.find", function()
  it("expands folders in order, without companions, repeats or loops", function()
    local dir <close> = shell.folder()
    dir:sh(
      "mkdir -p r/sub; cd r; touch b.json a.json a.manifest.json a.plans.json notes.md .tmp.json sub/c.json; ln -s .. sub/up"
    )
    local r = dir.path .. "/r/"
    assert.same(
      { r .. "a.json", r .. "b.json", r .. "sub/c.json", r .. "gone" },
      reader.find({ r, r .. "a.json", r .. "a.manifest.json", r .. "gone" })
    )
  end)
end)

describe("the BenchBox project's published bundles", function()
  local folder = shell.shared("bundles")
  if not folder then return pending("need the shared folder") end
  local files = {}
  for _, file in ipairs(reader.find({ folder })) do
    if not file:find("/environment/") then files[#files + 1] = file end
  end

  it("are all read, and stay valid with the same measurements when anonymized", function()
    assert.is_true(#files >= 8)
    for _, file in ipairs(files) do
      local view, raw = assert(reader.read(file))
      assert.is_string(view.environment.client_host.os)
      local public = bundle.sanitize(raw)
      assert.same({}, bundle.validate(public))
      assert.same({ raw.queries, raw.summary, raw.phases }, { public.queries, public.summary, public.phases })
      assert.not_matches("/Users/", json.encode(public))
      assert.not_matches("machine_", json.encode(public))
    end
  end)

  it("are written back byte for byte, where they were canonical", function()
    for _, file in ipairs(files) do
      local text = shell.read(file)
      if text:find('^{\n  "benchmark"') then assert.equal(text, json.encode(json.decode(text)), file) end
    end
  end)
end)
