local fs = require("benchbox.fs")
local json = require("benchbox.json")
local shell = require("spec.support.shell")

describe("a build of a git clone #slow", function()
  local dir

  local function sh(script)
    local result = dir:sh("set -e\n" .. script, { ROOT = shell.root })
    assert(result.status == 0, script .. "\n" .. result.stdout .. result.stderr)
    return result.stdout
  end

  lazy_setup(function()
    dir = shell.folder()
    sh([[
      git config --global safe.directory '*'
      git clone --quiet "$ROOT" clone && cd clone
      cmake -S . -B build
      cmake --build build --parallel "$(nproc)"
      cmake --install build --prefix "$HOME/installed"
      cpack --config build/CPackConfig.cmake
      mv build/benchbox_*.deb ../benchbox.deb
      cd .. && rm -rf clone
      dpkg-deb --extract benchbox.deb unpacked]])
  end)

  lazy_teardown(function() fs.remove_tree(dir.path) end)

  for _, case in ipairs({
    { name = "cmake --install", prefix = "installed", zsh = "site-functions" },
    { name = "the .deb", prefix = "unpacked/usr", zsh = "vendor-completions" },
  }) do
    it("runs TPC-H from " .. case.name .. " once the clone is gone", function()
      local summary = json.decode(sh(case.prefix .. "/bin/benchbox tpch -o -")).summary
      assert.equal("passed", summary.validation)
      assert.equal(0, summary.queries.failed)
      assert.is_true(summary.queries.passed >= 22)
    end)

    it("runs the example of TPC-H in " .. case.name, function()
      local bundle = sh(("%s/bin/benchbox %s/share/benchbox/scenarios/tpch -o -"):format(case.prefix, case.prefix))
      assert.equal("passed", json.decode(bundle).summary.validation)
    end)

    it("has the manual, completion, licence, types and examples in " .. case.name, function()
      for _, path in ipairs({
        "man/man1/benchbox.1",
        "bash-completion/completions/benchbox",
        "fish/vendor_completions.d/benchbox.fish",
        "zsh/" .. case.zsh .. "/_benchbox",
        "doc/benchbox/copyright",
        "benchbox/types/fs.lua",
        "benchbox/types/benchbox/init.lua",
        "benchbox/scenarios/tpch/init.lua",
        "benchbox/adapters/_aws/s3.lua",
        "doc/benchbox/tutorial.md",
      }) do
        assert.is_true(assert(fs.stat(("%s/%s/share/%s"):format(dir.path, case.prefix, path))).size > 0)
      end
    end)
  end

  it(
    "gives the .deb the program's version",
    function()
      assert.equal(
        sh("unpacked/usr/bin/benchbox --version"),
        "benchbox " .. sh("dpkg-deb --field benchbox.deb Version")
      )
    end
  )

  it("makes the .deb depend on each library that it links", function()
    local depends = sh("dpkg-deb --field benchbox.deb Depends")
    local owners = sh([[
      readelf --dynamic unpacked/usr/bin/benchbox | sed -n 's/.*NEEDED.*\[\(.*\)\]/*-gnu*\/\1/p' |
        xargs dpkg-query --search | cut -d : -f 1 | sort -u]])
    assert.matches("libpq5", owners, 1, true)
    assert.matches("libmariadb3", owners, 1, true)
    for package in owners:gmatch("%S+") do
      assert.matches(package, depends, 1, true)
    end
  end)
end)
