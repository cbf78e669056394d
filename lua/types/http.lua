---@meta benchbox.http

---@class benchbox.HttpOptions
---@field verify_tls? boolean On unless false.
---@field ca_file? string PEM certificates to trust instead of the system's.
---@field unix_socket? string Connect here, whatever host a URL names.
---@field proxy? boolean Unless false, `https_proxy`, `http_proxy`, `all_proxy` and `no_proxy` hold, but never for loopback.
---@field platform? boolean False for a server that is not being measured, which `reached_remote` then ignores.
---@field connect_timeout? number Seconds; 30 by default.
---@field stall_timeout? number Seconds of silence that end a request which has no deadline; 600 by default.

---@class benchbox.HttpRequest
---@field url string http or https, sent as written. It cannot hold a user or a password: use a header.
---@field method? string GET by default, or POST if there is a body.
---@field headers? table<string, string|number|false> False leaves out a default: `User-Agent`, `Accept`, `Accept-Encoding`.
---@field body? string|fun(): string? A function gives chunks, then nil. It is not called before there is a connection.
---@field body_size? integer Of a body in chunks. Without it, the body is sent with chunked encoding.
---@field on_body? fun(chunk: string, response: benchbox.HttpResponse) Takes the body instead of `response.body`, whatever the status. It also gets what arrived before a failure. Raising ends the request.
---@field max_body? integer Decoded bytes. By default 64 MiB, or no limit with `on_body`.

---While `on_body` runs, it has no `body`, `end_ns` or `elapsed_ns` yet.
---@class benchbox.HttpResponse
---@field status integer Any status is a response. Redirects are not followed.
---@field headers table<string, string> Names are in lower case. Repeats are joined with ", ".
---@field body string Decoded, if it came as gzip. Empty with `on_body`.
---@field start_ns integer On the monotonic clock, before any connecting.
---@field end_ns integer When the last byte had arrived.
---@field elapsed_ns integer
---@field address? string The server's IP address. Unknown through a proxy or a Unix socket.
---@field port? integer
---@field retries? integer A GET or HEAD was sent again because a reused connection had died. No other method ever is.

---Its class is "connection", "timeout", "interrupted" or "resource". The message holds no more of the URL than its host
---and port. Trying again cannot help when `code` is "invalid_request" or "certificate".
---@class benchbox.HttpError: benchbox.Error
---@field sent boolean False when the request surely never left, so that even a write can be tried again.

---Speaks HTTP/1.1, one request at a time, and keeps connections and TLS sessions alive between them.
---@class benchbox.HttpClient
local Client = {}

---Obeys the deadline of benchbox.clock. A reply that is cut off is a failure.
---@param request benchbox.HttpRequest
---@return benchbox.HttpResponse?
---@return benchbox.HttpError?
function Client:request(request) end

function Client:close() end

---@class benchbox.http
local http = {}

---@param options? benchbox.HttpOptions
---@return benchbox.HttpClient
function http.client(options) end

---@class benchbox.Origin
---@field host string In lower case. An IPv6 address loses its brackets.
---@field port integer
---@field tls boolean

---Where a request to this URL would go.
---@param url string
---@return benchbox.Origin? origin Nil unless it is http or https, with a host and no user or password.
function http.origin(url) end

---Whether any client in this process has reached a server that is not on loopback, directly or through a proxy.
---Unix sockets and metadata services do not count.
---@return boolean
function http.reached_remote() end

return http
