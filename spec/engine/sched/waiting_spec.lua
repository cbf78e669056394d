local server = require("spec.support.server")
local shell = require("spec.support.shell")
local web = require("spec.support.web")

describe("requests and child processes in a run #threads", function()
  local site
  setup(function() site = web.start() end)
  teardown(function() site:close() end)

  local function scenario(folder, body)
    local source = [[
      local http, process, url = require("benchbox.http"), require("benchbox.process"), %q
      return { warmup = 0, queries = { { id = "wait", run = function(_, ctx) %s end } } }]]
    return folder:write("wait.lua", source:format(site.url, body))
  end

  it("wait without holding up the other connections of their thread", function()
    local folder <close> = shell.folder()
    site:answer({ ["*"] = { delay = 600 } })
    -- Each child answers only once all six have begun.
    local path = scenario(
      folder,
      [[
      local wait = "touch arrived.$0; until [ $(ls arrived.* | wc -l) -ge 6 ]; do sleep 0.02; done; echo met"
      local child <close> = assert(process.spawn({ "sh", "-c", wait, tostring(ctx.connection) }))
      assert(assert(child:read_line()) == "met")
      local client <close> = http.client()
      local _, failure = require("benchbox.clock").within(0.5, client.request, client, { url = url })
      assert(failure.class == "timeout" and failure.sent)]]
    )
    local result =
      folder:benchbox({ "run", path, "--connections", 6, "--threads", 2, "--requests", 6, "--timeout", "20s" })
    assert.equal(0, result.status, result.stderr)
    assert.equal(6, #site:requests())
  end)

  it("are interrupted by Ctrl-C", function()
    site:answer({ ["*"] = { delay = 600 } })
    for _, wait in ipairs({ "http.client():request({ url = url })", 'process.spawn({ "cat" }):read_line()' }) do
      local folder <close> = shell.folder()
      local body = 'io.stderr:write("waiting\\n") local _, failure = %s io.stderr:write("class ", failure.class, "\\n")'
      local command = { shell.benchbox_path, "run", scenario(folder, body:format(wait)) }
      local run <close> =
        server.start(command, { cwd = folder.path, ready = function(it) return it:output():find("waiting") end })
      os.execute("kill -s INT " .. run.pid)
      assert.truthy(server.wait_until(function() return run:output():find("class interrupted") end, 10), run:output())
    end
  end)
end)
