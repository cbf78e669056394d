/* benchbox.crypto: what signing in to a service needs, from libcrypto. */
#include "base/binding.h"

#include <limits.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

enum { MAX_KEY_BYTES = 4096 };

typedef struct {
    const unsigned char *data;
    int length;
} bytes;

static bytes check_bytes(lua_State *L, int index) {
    size_t length;
    const char *text = luaL_checklstring(L, index, &length);
    luaL_argcheck(L, length <= INT_MAX / 2, index, "must be shorter than 1 GiB");
    return (bytes){(const unsigned char *)text, (int)length};
}

static int push_bytes(lua_State *L, const unsigned char *data, size_t length) {
    lua_pushlstring(L, (const char *)data, length);
    return 1;
}

static int crypto_sha256(lua_State *L) {
    bytes input = check_bytes(L, 1);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256(input.data, (size_t)input.length, digest)) return luaL_error(L, "libcrypto has no SHA-256");
    return push_bytes(L, digest, sizeof digest);
}

static int crypto_hmac_sha256(lua_State *L) {
    bytes key = check_bytes(L, 1), input = check_bytes(L, 2);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!HMAC(EVP_sha256(), key.data, key.length, input.data, (size_t)input.length, digest, NULL))
        return luaL_error(L, "libcrypto has no HMAC-SHA-256");
    return push_bytes(L, digest, sizeof digest);
}

static void add_hex(luaL_Buffer *output, unsigned char byte) {
    luaL_addchar(output, "0123456789abcdef"[byte >> 4]);
    luaL_addchar(output, "0123456789abcdef"[byte & 15]);
}

static int crypto_hex(lua_State *L) {
    bytes input = check_bytes(L, 1);
    luaL_Buffer output;
    luaL_buffinit(L, &output);
    for (int i = 0; i < input.length; i++) add_hex(&output, input.data[i]);
    luaL_pushresult(&output);
    return 1;
}

static int crypto_from_hex(lua_State *L) {
    bytes input = check_bytes(L, 1);
    luaL_Buffer output;
    luaL_buffinit(L, &output);
    for (int i = 0; i < input.length; i += 2) {
        /* After an odd count of digits comes the string's NUL, which is none. */
        int high = OPENSSL_hexchar2int(input.data[i]), low = OPENSSL_hexchar2int(input.data[i + 1]);
        if (high < 0 || low < 0) return bb_return_failure(L, "the text is not hexadecimal");
        luaL_addchar(&output, (char)(high << 4 | low));
    }
    luaL_pushresult(&output);
    return 1;
}

static int push_base64(lua_State *L, bool for_url) {
    bytes input = check_bytes(L, 1);
    unsigned char *text = lua_newuserdatauv(L, (size_t)input.length / 3 * 4 + 5, 0);
    int length = EVP_EncodeBlock(text, input.data, input.length);
    while (for_url && length && text[length - 1] == '=') length--;
    for (int i = 0; for_url && i < length; i++) text[i] = text[i] == '+' ? '-' : text[i] == '/' ? '_' : text[i];
    return push_bytes(L, text, (size_t)length);
}

/* EVP_DecodeBlock needs padding, counts it as data, and lets some stray characters by. */
static int push_from_base64(lua_State *L, const char *last_digits, const char *complaint) {
    bytes input = check_bytes(L, 1);
    int length = input.length;
    while (input.length % 4 == 0 && length > 0 && length > input.length - 2 && input.data[length - 1] == '=') length--;
    int padded = (length + 3) / 4 * 4;
    unsigned char *text = lua_newuserdatauv(L, (size_t)padded * 2 + 1, 0), *decoded = text + padded;
    memset(text, 'A', (size_t)padded);
    for (int i = 0; i < length; i++) {
        int c = input.data[i];
        bool is_plain = (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
        if (!is_plain && c != last_digits[0] && c != last_digits[1]) return bb_return_failure(L, complaint);
        text[i] = is_plain ? c : c == last_digits[0] ? '+' : '/';
    }
    if (length % 4 == 1 || (padded && EVP_DecodeBlock(decoded, text, padded) < 0))
        return bb_return_failure(L, complaint);
    return push_bytes(L, decoded, (size_t)length * 3 / 4);
}

static int crypto_base64(lua_State *L) { return push_base64(L, false); }
static int crypto_base64url(lua_State *L) { return push_base64(L, true); }
static int crypto_from_base64(lua_State *L) { return push_from_base64(L, "+/", "the text is not base64"); }
static int crypto_from_base64url(lua_State *L) { return push_from_base64(L, "-_", "the text is not base64url"); }

typedef struct {
    bytes text;
    bool was_needed;
} passphrase;

/* Without a callback, libcrypto would ask on the terminal. */
static int give_passphrase(char *out, int size, int writing, void *argument) {
    (void)writing;
    passphrase *given = argument;
    given->was_needed = true;
    if (!given->text.data || given->text.length > size) return -1;
    memcpy(out, given->text.data, (size_t)given->text.length);
    return given->text.length;
}

/* Nothing may raise between this and EVP_PKEY_free. */
static EVP_PKEY *read_key(lua_State *L, int passphrase_index, const char **problem) {
    bytes pem = check_bytes(L, 1);
    passphrase given = {lua_isnoneornil(L, passphrase_index) ? (bytes){0} : check_bytes(L, passphrase_index), false};
    BIO *source = BIO_new_mem_buf(pem.data, pem.length);
    EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, give_passphrase, &given) : NULL;
    BIO_free(source);
    ERR_clear_error(); /* The queue is shared with this thread's TLS connections. */
    if (key && EVP_PKEY_base_id(key) == EVP_PKEY_RSA) return key;
    *problem = key                 ? "the private key is not an RSA key"
               : !given.was_needed ? "the text is not a private key in PEM form"
               : given.text.data   ? "the passphrase does not open the private key"
                                   : "the private key is encrypted, and needs a passphrase";
    EVP_PKEY_free(key);
    return NULL;
}

static int crypto_rs256(lua_State *L) {
    bytes input = check_bytes(L, 2);
    const char *problem;
    EVP_PKEY *key = read_key(L, 3, &problem);
    if (!key) return bb_return_failure(L, problem);
    unsigned char signature[MAX_KEY_BYTES];
    size_t length = sizeof signature;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool done = context && EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
                EVP_DigestSign(context, signature, &length, input.data, (size_t)input.length) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    ERR_clear_error();
    return done ? push_bytes(L, signature, length) : bb_return_failure(L, "the private key cannot sign");
}

static int crypto_public_key_der(lua_State *L) {
    const char *problem;
    EVP_PKEY *key = read_key(L, 2, &problem);
    if (!key) return bb_return_failure(L, problem);
    unsigned char der[MAX_KEY_BYTES], *end = der;
    int length = i2d_PUBKEY(key, NULL);
    bool done = length > 0 && length <= MAX_KEY_BYTES && i2d_PUBKEY(key, &end) == length;
    EVP_PKEY_free(key);
    return done ? push_bytes(L, der, (size_t)length) : bb_return_failure(L, "the key is too large");
}

static int crypto_uuid(lua_State *L) {
    unsigned char id[16];
    if (RAND_bytes(id, sizeof id) != 1) return luaL_error(L, "the system gave no random bytes");
    id[6] = (id[6] & 0x0f) | 0x40; /* Version 4. */
    id[8] = (id[8] & 0x3f) | 0x80; /* RFC 4122's variant. */
    luaL_Buffer output;
    luaL_buffinit(L, &output);
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) luaL_addchar(&output, '-');
        add_hex(&output, id[i]);
    }
    luaL_pushresult(&output);
    return 1;
}

int luaopen_benchbox_crypto(lua_State *L) {
    static const luaL_Reg functions[] = {{"sha256", crypto_sha256},
                                         {"hmac_sha256", crypto_hmac_sha256},
                                         {"hex", crypto_hex},
                                         {"from_hex", crypto_from_hex},
                                         {"base64", crypto_base64},
                                         {"from_base64", crypto_from_base64},
                                         {"base64url", crypto_base64url},
                                         {"from_base64url", crypto_from_base64url},
                                         {"rs256", crypto_rs256},
                                         {"public_key_der", crypto_public_key_der},
                                         {"uuid", crypto_uuid},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
