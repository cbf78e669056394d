/* benchbox.bundle: the gate through which every bundle leaves. */
#include "base/atomic_file.h"
#include "bundle/anonymize.h"
#include "bundle/package.h"
#include "bundle/rows.h"
#include "bundle/schema.h"
#include "bundle/submission.h"
#include "codec/json_binding.h"
#include "privacy/keys.h"
#include "privacy/pseudonym.h"

enum { PROBLEMS_IN_A_MESSAGE = 5 };

/* How every bundle that we write starts. We write any size, so such a text is read at any size. */
static const char OPENING[] = "{\n  \"benchmark\": {\n";

static const char *check_path(lua_State *L, int index) {
    size_t length;
    const char *path = luaL_checklstring(L, index, &length);
    luaL_argcheck(L, strlen(path) == length, index, "a path cannot hold a NUL");
    return path;
}

static bool has_option(lua_State *L, int index, const char *name) {
    if (lua_isnoneornil(L, index)) return false;
    luaL_checktype(L, index, LUA_TTABLE);
    bool is_set = lua_getfield(L, index, name) && lua_toboolean(L, -1);
    lua_pop(L, 1);
    return is_set;
}

static const char *push_write_error(lua_State *L, const char *path, int error) {
    return lua_pushfstring(L, "cannot write %s: %s", strcmp(path, "-") ? path : "to standard output", strerror(error));
}

static int return_outcome(lua_State *L, const char *path, int error) {
    if (error) return bb_return_failure(L, push_write_error(L, path, error));
    lua_pushboolean(L, true);
    return 1;
}

/* Takes the first argument. What JSON cannot hold is listed in `losses`, where the schema's problems join it. */
static bb_json_scope *take_bundle(lua_State *L) {
    luaL_checkany(L, 1);
    bb_json_scope *scope = bb_json_open_scope(L);
    scope->losses = json_array();
    bb_json_from_lua(L, 1, scope);
    return scope;
}

static void prepare_output(lua_State *L, bb_json_scope *scope, bool is_private) {
    json_decref(scope->output);
    json_t *private_form = scope->output = bb_remove_secrets(scope->input, bb_salt());
    if (private_form && !is_private) {
        scope->output = bb_anonymize(private_form, bb_salt());
        json_decref(private_form);
    }
    if (!scope->output) luaL_error(L, "not enough memory");
    bb_mark_export(scope->output, !is_private);
}

static void encode_output(lua_State *L, bb_json_scope *scope, const bb_rows *rows) {
    scope->text.length = 0;
    bb_rows_write(rows, &scope->text, scope->output);
    if (scope->text.failed) luaL_error(L, "not enough memory");
}

static void describe_problems(bb_buffer *message, json_t *problems) {
    size_t count = json_array_size(problems);
    bb_buffer_add_text(message, "the bundle is not valid:");
    for (size_t i = 0; i < count && i < PROBLEMS_IN_A_MESSAGE; i++) {
        json_t *problem = json_array_get(problems, i);
        bb_buffer_printf(message, "\n  %s: %s", bb_json_text(bb_json_at(problem, "path")),
                         bb_json_text(bb_json_at(problem, "message")));
    }
    if (count > PROBLEMS_IN_A_MESSAGE) bb_buffer_printf(message, "\n  and %zu more", count - PROBLEMS_IN_A_MESSAGE);
}

static void rescue(lua_State *L, bb_json_scope *scope, const bb_rows *rows) {
    char path[PATH_MAX];
    prepare_output(L, scope, true);
    encode_output(L, scope, rows);
    if (bb_atomic_file_rescue(scope->text.data, scope->text.length, path) == 0) {
        bb_buffer_printf(&scope->message, "\nThe measurements are saved, not anonymized, in %s", path);
        return;
    }
    prepare_output(L, scope, false); /* Standard error often ends in a shared log. */
    encode_output(L, scope, rows);
    bb_buffer_printf(&scope->message, "\nNo folder has room for the measurements, so here they are:\n%s",
                     scope->text.data);
}

static int write_bundle(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const char *path = check_path(L, 2);
    bool is_private = has_option(L, 3, "private"), is_copy = has_option(L, 3, "copy");
    bb_rows rows = bb_rows_set_aside(L, 1);
    bb_json_scope *scope = take_bundle(L);
    prepare_output(L, scope, is_private);
    bb_rows_check(&rows, scope->output, scope->losses);
    if (json_array_size(scope->losses)) {
        describe_problems(&scope->message, scope->losses);
    } else {
        encode_output(L, scope, &rows);
        int error = bb_atomic_file_write(path, scope->text.data, scope->text.length, is_private ? 0600 : 0666);
        if (!error) {
            bb_rows_push(&rows, L, scope->output);
            return 1;
        }
        bb_buffer_add_text(&scope->message, push_write_error(L, path, error));
    }
    if (!is_copy) rescue(L, scope, &rows);
    luaL_pushfail(L);
    bb_push_buffer(L, &scope->message);
    return 2;
}

static int sanitize(lua_State *L) {
    bb_json_scope *scope = take_bundle(L);
    prepare_output(L, scope, false);
    bb_json_push(L, scope->output);
    return 1;
}

static int validate(lua_State *L) {
    bool is_declared_only = has_option(L, 2, "declared_only");
    bb_json_scope *scope = take_bundle(L);
    (is_declared_only ? bb_schema_check_declared : bb_schema_check)(scope->input, scope->losses);
    bb_json_push(L, scope->losses);
    return 1;
}

static int decode(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    bool is_public = has_option(L, 2, "public");
    bb_json_scope *scope = bb_json_open_scope(L);
    json_error_t error;
    if (!(scope->losses = json_array())) return luaL_error(L, "not enough memory");
    bool has_our_form = strncmp(text, OPENING, strlen(OPENING)) == 0;
    json_t *value = scope->input = (has_our_form ? bb_json_parse_any_size : bb_json_parse)(text, length, &error);
    if (!value) {
        bb_add_problem(scope->losses, NULL, "%s", error.text);
    } else if (is_public) {
        value = scope->output = bb_anonymize(value, bb_salt());
        if (!value) bb_add_problem(scope->losses, NULL, "is too large to anonymize in the memory available");
        bb_mark_export(value, true);
    }
    if (value) {
        bb_schema_check(value, scope->losses);
        (is_public ? bb_json_push_without_nulls : bb_json_push)(L, value);
    } else {
        luaL_pushfail(L);
    }
    bb_json_push(L, scope->losses);
    return 2;
}

static int check_submissions(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    bool needs_manifest = has_option(L, 2, "require_manifest");
    bb_json_scope *scope = bb_json_open_scope(L);
    scope->input = json_array();
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++) {
        /* A path need not be UTF-8. */
        if (json_array_append_new(scope->input, json_string_nocheck(check_path(L, -1))))
            luaL_error(L, "not enough memory");
        lua_pop(L, 1);
    }
    scope->output = bb_check_packages(scope->input, needs_manifest);
    if (!scope->output) return luaL_error(L, "not enough memory");
    bb_json_push(L, scope->output);
    return 1;
}

static int least_scale(lua_State *L) {
    double scale = bb_least_scale(luaL_checkstring(L, 1));
    if (scale <= 0) return 0;
    lua_pushnumber(L, scale);
    return 1;
}

static int check_writable(lua_State *L) {
    const char *path = check_path(L, 1);
    return return_outcome(L, path, bb_atomic_file_check(path));
}

static int pseudonym(lua_State *L) {
    size_t length;
    const char *kind = luaL_checkstring(L, 1), *value = luaL_checklstring(L, 2, &length);
    bb_json_scope *scope = bb_json_open_scope(L);
    bb_add_pseudonym(&scope->text, bb_salt(), kind, value, length);
    bb_push_buffer(L, &scope->text);
    return 1;
}

static int is_secret_option(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    bool is_boolean = lua_isboolean(L, 2), is_text = !is_boolean && lua_type(L, 2) != LUA_TNUMBER;
    lua_pushboolean(L, is_text ? bb_is_secret_option(name) : bb_is_secret_number_key(name, is_boolean));
    return 1;
}

static int would_replace(lua_State *L) {
    lua_pushboolean(L, bb_atomic_file_would_replace(check_path(L, 1)));
    return 1;
}

static int write_file(lua_State *L) {
    size_t length;
    const char *path = check_path(L, 1), *bytes = luaL_checklstring(L, 2, &length);
    return return_outcome(L, path, bb_atomic_file_write(path, bytes, length, (mode_t)luaL_optinteger(L, 3, 0666)));
}

int luaopen_benchbox_bundle(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"write", write_bundle},
        {"sanitize", sanitize},
        {"validate", validate},
        {"decode", decode},
        {"check_submissions", check_submissions},
        {"least_scale", least_scale},
        {"check_writable", check_writable},
        {"pseudonym", pseudonym},
        {"is_secret_option", is_secret_option},
        {"would_replace", would_replace},
        {"write_file", write_file},
        {NULL, NULL},
    };
    json_object_seed(0); /* Jansson asks for this before threads use it. */
    luaL_newlib(L, functions);
    bb_set_string(L, "opening", OPENING);
    return 1;
}
