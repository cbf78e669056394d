local part = require("benchbox.input.script").built_in_part
local buckets = part("adapters/redshift", "_aws.s3")
local s3 = require("spec.support.s3")

describe("the specs' S3 server #s3", function()
  it("makes a bucket, and refuses a wrong signature", function()
    local store <close> = s3.start()
    local bucket = store:bucket("things")
    assert.same({}, store:keys(bucket))
    store.secret = "another-secret"
    local status, body = store:request("GET", "/things")
    assert.equal(403, status)
    assert.matches("SignatureDoesNotMatch", body)
  end)
end)

describe("a bucket #s3", function()
  local store, options
  lazy_setup(function()
    store = s3.start({ region = "eu-west-2" })
    options = { region = store.region, access_key_id = store.key_id, secret_access_key = store.secret }
  end)
  lazy_teardown(function() store:close() end)

  it("puts, lists and deletes, whatever a key or a header holds", function()
    local bucket <close> = buckets.open(options, store:bucket("odd"), store.url)
    local keys = { "a b/c=d+e&f<g>.csv", "a b/é%20~*'", "other" }
    for _, key in ipairs(keys) do
      bucket:put(key, "of " .. key, { ["x-amz-meta-a"] = "  two  spaces ", ["x-amz-meta-a-b"] = "1" })
    end
    assert.equal("of other", store:read("odd", "other"))
    assert.same({ keys[1], keys[2] }, bucket:list("a b/"))
    for _, key in ipairs({ keys[1], keys[2], "absent" }) do
      bucket:delete(key)
    end
    assert.same({ "other" }, store:keys("odd"))
  end)

  it("lists more than a page", function()
    local bucket <close> = buckets.open(options, store:bucket("many"), store.url)
    for number = 1, 1001 do
      bucket:put(("k%04d"):format(number), "")
    end
    local keys = bucket:list("k")
    assert.same({ 1001, "k1001" }, { #keys, keys[#keys] })
  end)

  it("says why it was refused", function()
    local wrong = { region = store.region, access_key_id = store.key_id, secret_access_key = "not-the-secret" }
    local bucket <close> = buckets.open(wrong, store:bucket("shut"), store.url)
    local _, problem = pcall(bucket.put, bucket, "k", "v")
    assert.same({ "permission", "SignatureDoesNotMatch" }, { problem.class, problem.code })
  end)
end)
