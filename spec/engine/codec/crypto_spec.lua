local crypto = require("benchbox.crypto")
local shell = require("spec.support.shell")

describe("benchbox.crypto", function()
  it("matches the vectors of FIPS 180 and RFC 4231", function()
    assert.equal("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", crypto.hex(crypto.sha256("abc")))
    local mac = crypto.hmac_sha256("Jefe", "what do ya want for nothing?")
    assert.equal("5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843", crypto.hex(mac))
  end)

  it("encodes as RFC 4648 does", function()
    assert.same(
      { "", "Zg==", "Zm8=", "Zm9v" },
      { crypto.base64(""), crypto.base64("f"), crypto.base64("fo"), crypto.base64("foo") }
    )
    assert.same({ "+/8=", "-_8" }, { crypto.base64("\251\255"), crypto.base64url("\251\255") })
    assert.same({ "\251\255", "\251\255" }, { crypto.from_base64url("-_8="), crypto.from_hex("FBff") })
  end)

  it("decodes what it encodes", function()
    math.randomseed(3)
    local bytes = ""
    for _ = 0, 200 do
      for _, name in ipairs({ "hex", "base64", "base64url" }) do
        assert.equal(bytes, crypto["from_" .. name](crypto[name](bytes)))
      end
      bytes = bytes .. string.char(math.random(0, 255))
    end
  end)

  it("refuses malformed text", function()
    for name, texts in pairs({
      from_hex = { "a", "0g", "0 ", "a\0" },
      from_base64 = { "Z", "Zg=", "Z===", "====", "Zg==Zg==", "-_8=", "Zm9v\n", "Zm\0v" },
      from_base64url = { "+/8" },
    }) do
      for _, text in ipairs(texts) do
        assert.is_nil((crypto[name](text)), text)
      end
    end
  end)

  it("makes distinct UUIDs of version 4", function()
    assert.matches("^" .. ("xxxxxxxx%-xxxx%-4xxx%-[89ab]xxx%-xxxxxxxxxxxx"):gsub("x", "[0-9a-f]") .. "$", crypto.uuid())
    assert.not_equal(crypto.uuid(), crypto.uuid())
  end)

  describe("with a key", function()
    local folder
    setup(function()
      folder = shell.folder()
      local made = folder:sh([[set -e
        openssl genrsa -out plain 2048
        openssl rsa -in plain -traditional -out traditional
        openssl pkcs8 -topk8 -in plain -passout pass:sesame -out locked
        openssl pkey -in plain -pubout -outform DER -out der
        openssl genpkey -algorithm ed25519 -out other
        printf claims | openssl dgst -sha256 -sign plain -out signature]])
      assert(made.status == 0, made.stderr)
    end)
    teardown(function() local _ <close> = folder end)

    it("signs, and gives the public key, as the openssl command does", function()
      for name, passphrase in pairs({ plain = "unused", traditional = false, locked = "sesame" }) do
        for _, pem in ipairs({ folder:read(name), "\239\187\191" .. folder:read(name):gsub("\n", "\r\n") }) do
          assert.equal(folder:read("signature"), crypto.rs256(pem, "claims", passphrase or nil))
          assert.equal(folder:read("der"), crypto.public_key_der(pem, passphrase or nil))
        end
      end
    end)

    it("says what is wrong with it", function()
      assert.matches("needs a passphrase", (select(2, crypto.rs256(folder:read("locked"), ""))))
      assert.matches("does not open", (select(2, crypto.rs256(folder:read("locked"), "", "wrong"))))
      assert.matches("not an RSA key", (select(2, crypto.public_key_der(folder:read("other")))))
      assert.matches("not a private key", (select(2, crypto.public_key_der(""))))
    end)
  end)
end)
