---Tells IP addresses apart, in the form in which a socket reports them.
local address = {}

---An IPv4 address that was reached through an IPv6 socket becomes plain IPv4.
---@param ip string
---@return string
function address.plain(ip) return ip:lower():match("^::ffff:(%d+%.%d+%.%d+%.%d+)$") or ip:lower() end

---The unspecified addresses count too, since connecting to one reaches this machine.
---@param host string An IP address or a name, of which only localhost counts.
---@return boolean
function address.is_loopback(host)
  host = address.plain(host)
  return host:find("^127%.%d+%.%d+%.%d+$") ~= nil
    or host == "::1"
    or host == "0.0.0.0"
    or host == "::"
    or host == "localhost"
end

return address
