local cli = require("benchbox.cli")
local fs = require("benchbox.fs")
local shell = require("spec.support.shell")

describe("the generated", function()
  local dir

  lazy_setup(function()
    dir = shell.folder()
    local generate = 'cd "$ROOT" && "${BENCHBOX%/*}/spec-host" cmake/packaging/generate.lua "$HOME"'
    assert.same({ status = 0, stdout = "", stderr = "" }, dir:sh(generate, { ROOT = shell.root }))
  end)

  lazy_teardown(function() fs.remove_tree(dir.path) end)

  local function sh(script, line)
    local result = dir:sh(script, { LINE = line, ROOT = shell.root })
    assert.equal("", result.stderr)
    return result.stdout
  end

  it("man page has every option of every command, and formats without warnings #shells", function()
    local page = sh("groff -k -man -ww -Tutf8 -P-cbou benchbox.1")
    for _, name in ipairs(require("benchbox.util.built_ins").command_names()) do
      local section = assert(page:match("\n   benchbox " .. name .. "\n(.-)\n\n ? ? ?%a"), name)
      local peer = cli.command(name).peer
      local help = peer and "\n   " .. table.concat(peer, "\n   ") or cli.parser(name):get_help()
      assert.matches("\n   %-%-%a", help)
      for option in help:gmatch("\n   (%-[%w-]+)") do
        assert.matches(option, section, 1, true)
      end
    end
    for variable in sh('grep -rohE "BENCHBOX_[A-Z_]+" "$ROOT"/{engine,lua,adapters}'):gmatch("%S+") do
      assert.truthy(variable == "BENCHBOX_VERSION" or page:find(variable, 1, true), variable)
    end
  end)

  -- Each prints what is offered at the end of $LINE.
  local completers = {
    bash = [[
      source benchbox.bash
      read -ra COMP_WORDS <<<"$LINE"
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      _benchbox
      printf '%s\n' "${COMPREPLY[@]}"]],
    ["fish #shells"] = [[fish --no-config -c 'source benchbox.fish; complete -C "$LINE"']],
    ["zsh #shells"] = [[
      cp benchbox.zsh _benchbox
      echo 'fpath+=~; autoload compinit; compinit -u; bindkey -e; zle-line-init() print READY; zle -N zle-line-init' >.zshrc
      timeout 60 zsh -fc '
        zmodload zsh/zpty
        TERM=xterm zpty user zsh -i
        zpty -r user screen "*READY*"
        zpty -w user "$LINE$(printf "\t\001")echo DONE\$?: "
        zpty -r user screen "*DONE0: *READY*"
        print -r -- "${screen##*DONE0: }"
        zpty -d']],
  }

  for name, script in pairs(completers) do
    it("completion offers commands, options, scenarios and platforms in " .. name, function()
      for line, word in pairs({
        ["benchbox vali"] = "validate",
        ["benchbox olt"] = "oltp",
        ["benchbox tpch --itera"] = "--iterations",
        ["benchbox run tpch -p postg"] = "postgres",
        ["benchbox validate --subm"] = "--submission",
        ["benchbox list ducklak"] = "ducklake",
        ["benchbox tpcc --order bl"] = "blocks",
        ["benchbox tpcc --find"] = "--find-rate",
        ["benchbox tpcc --vs mariad"] = "mariadb",
        ["benchbox pgbench --latency"] = "--latency-limit",
        ["benchbox sysbench --pgsql-h"] = "--pgsql-host",
        ["benchbox pgbench -S -- --vs-opt"] = "--vs-option",
      }) do
        assert.matches(word, sh(script, line), 1, true)
      end
      assert.not_matches("--iterations", sh(script, "benchbox validate --itera"), 1, true)
    end)
  end
end)
