local saved = require("spec.lua.input.saved")
local shell = require("spec.support.shell")
local sql_script = require("benchbox.input.sql_script")

local POSTGRES = { dollar_quotes = true, inline_copy = true }
local MYSQL = { mysql_comments = true, delimiter_lines = true, backslash_escapes = true }

local function outline(dir, content, syntax)
  local file <close>, lines = sql_script.open(dir:write("s.sql", content), syntax), {}
  for statement, line in file.next, file do
    local rows = {}
    for chunk in statement:find("^COPY") and file:rows() or function() end do
      rows[#rows + 1] = chunk
    end
    lines[#lines + 1] = ("%d %s%s"):format(line, statement, table.concat(rows))
  end
  return lines
end

describe("a SQL script", function()
  local CASES = {
    {
      POSTGRES,
      "\\restrict k\nA $x$;$x$; -- ;\nCOPY t;\n'a\n\\\\.\n\\.\nCOPY u;\n\\.\nCOPY v;\n\n\\.\nB",
      { "3 A $x$;$x$", "4 COPY t'a\n\\\\.\n", "8 COPY u", "10 COPY v\n", "13 B" },
    },
    { MYSQL, "DELIMITER ;;\n/*!5 A; B */;;\nDELIMITER ;\nC '\\';';\n", { "3 /*!5 A; B */", "5 C '\\';'" } },
  }

  it("is read the same wherever a block of the file ends", function()
    local dir <close> = shell.folder()
    for _, case in ipairs(CASES) do
      for shift = 0, #case[2] + 1 do
        assert.same(case[3], outline(dir, (" "):rep(65535 - shift) .. "\n" .. case[2], case[1]))
      end
    end
  end)

  it("is read the same however it was saved, even as a dump", function()
    local dir <close> = shell.folder()
    local dump = "--\n-- PostgreSQL database dump\nCOPY t;\ncafé\n\\.\n-- PostgreSQL database dump complete\n"
    for _, save in pairs(saved) do
      assert.same({ "3 COPY tcafé\n" }, outline(dir, save(dump), POSTGRES))
    end
  end)

  it("gives a statement that is longer than many blocks", function()
    local dir <close>, long = shell.folder(), "A '" .. (";"):rep(1 << 20) .. "'"
    assert.is_true(outline(dir, long .. ";\nB", POSTGRES)[1] == "1 " .. long)
  end)
end)
