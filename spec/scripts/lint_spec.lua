local shell = require("spec.support.shell")

describe("scripts/lint #linters", function()
  it("fails in every checker on a project that is faulty throughout", function()
    local dir <close> = shell.folder()
    dir:write("engine/host/faulty.c", "#include <stdlib.h>\nint f(int  unused) { return malloc(1) != 0; }\n")
    dir:write("adapters/faulty.lua", "local  half = string.lenght('a')\n")
    dir:write("adapters/faulty.py", "import os\ndef f(a: int)->str:\n    return a\n")
    dir:write("lua/benchbox/faulty.js", "var found = document.querySelectr('a');\n")
    dir:write("lua/benchbox/util/low.lua", 'return require("benchbox.run.high")\n')
    dir:write("lua/benchbox/run/high.lua", 'return require("benchbox.util.low")\n')
    dir:write("scenarios/prying.lua", 'return require("benchbox.util.low")\n')
    dir:write("engine/base/low.h", '#include "host/state.h"\n')
    dir:write("faulty.sh", "echo $1\n")
    local result = dir:sh(
      [[
      git init --quiet
      (cd "$ROOT" && cp -r --parents scripts cmake spec/host.c engine/main.c engine/host engine/{base,sched,codec}/*.h \
        spec/bench/*.c lua/benchbox/public.lua CMakeLists.txt "$HOME")
      scripts/lint engine/host/faulty.c adapters lua faulty.sh]],
      { ROOT = shell.root }
    )
    assert.equal(1, result.status)
    assert.not_matches("%f[^\n%z]ok ", result.stdout)
    for _, finding in ipairs({
      "clang-format-violations",
      "-Werror=unused-parameter",
      "clang-analyzer-unix.Malloc",
      "Diff in adapters/faulty.lua",
      "unused variable 'half'",
      "(undefined-field)",
      "SC2086",
      "F401",
      "[return-value]",
      "no-var",
      "TS2551",
      "lua/benchbox/util/low.lua: imports upward",
      "engine/base/low.h: imports upward",
      "imports run in a circle",
      "scenarios/prying.lua: requires benchbox.util.low",
    }) do
      assert.matches(finding, result.stdout, 1, true)
    end
  end)
end)
