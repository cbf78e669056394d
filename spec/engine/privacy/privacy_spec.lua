local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local shell = require("spec.support.shell")

-- The registry lasts as long as the process, so these values are unlike any in other specs.
describe("privacy.scrub", function()
  it("removes a secret in every encoding, even inside a word", function()
    privacy.secret("kq7 /\"é😀'@zv\n")
    for _, form in ipairs({
      "kq7 /\"é😀'@zv",
      "kq7%20%2F%22%C3%A9%F0%9F%98%80%27%40zv",
      "kq7+/%22%c3%a9%f0%9f%98%80'@zv",
      "kq7 \\/\\\"\\u00e9\\ud83d\\ude00'@zv",
      "kq7 /\"é😀''@zv",
    }) do
      assert.equal("x<redacted>y", privacy.scrub("x" .. form .. "y"))
    end
  end)

  it("removes a short secret as a whole word only, and can spare it", function()
    privacy.secret("zqv")
    assert.equal("<redacted>, azqv zqv_1 %2F<redacted>", privacy.scrub("ZQV, azqv zqv_1 %2Fzqv"))
    assert.equal("zqv", privacy.scrub("zqv", { spare_words = true }))
  end)

  it("leaves nothing of secrets that overlap", function()
    privacy.secret("qq11-overlap-zz")
    privacy.secret("overlap-zz-22qq")
    assert.equal("<redacted><redacted>", privacy.scrub("qq11-overlap-zz-22qq"))
  end)

  it("leaves identifiers on the screen, and ignores what is empty", function()
    privacy.identifier("host", "zqv9.screen.test")
    privacy.secret("")
    privacy.secret(nil)
    assert.equal("at zqv9.screen.test", privacy.scrub("at zqv9.screen.test"))
    assert.has_error(function() privacy.identifier("Not a kind", "x") end)
  end)
end)

describe("privacy.is_secret_key", function()
  it("knows secrets in any spelling", function()
    local names = "password PGPASSWORD session-token s3_key_id kmsKeyId api_key storage_account_key dsn odbc_dsn "
      .. "azure_sas sasUrl passwd pwd pat private_key_passphrase connection_string credentials_path"
    for name in names:gmatch("%S+") do
      assert.is_true(privacy.is_secret_key(name), name)
    end
  end)

  it("passes names that only look alike", function()
    for name in ("sort_key path pattern disaster threads_nested is_async user"):gmatch("%S+") do
      assert.is_false(privacy.is_secret_key(name), name)
    end
  end)
end)

describe("the registry", function()
  it("finds a name that ends in a digit before a dot and a digit", function()
    privacy.identifier("database", "zqvshop1")
    local value = require("spec.support.sample").bundle({ errors = { { message = "no table zqvshop1.2024" } } })
    assert.matches("^no table database_%x+%.2024$", require("benchbox.bundle").sanitize(value).errors[1].message)
  end)

  it("reaches a bundle in which no key gives the values away", function()
    local dir <close> = shell.folder()
    privacy.secret("zqv-pass-81726")
    privacy.identifier("user", "zqvuser")
    local value = require("spec.support.sample").bundle({ errors = { { message = "zqvuser sent zqv-pass-81726" } } })
    local bundle = require("benchbox.bundle")
    assert.matches("^user_%x+ sent <redacted>$", bundle.sanitize(value).errors[1].message)
    assert(bundle.write(value, dir.path .. "/private.json", { private = true }))
    assert.equal("zqvuser sent <redacted>", json.decode(dir:read("private.json")).errors[1].message)
  end)
end)
