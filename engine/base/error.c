#include "base/error.h"

#include "base/binding.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

bool bb_fail(bb_error *error, const char *class, const char *format, ...) {
    error->class = class;
    error->code[0] = '\0';
    error->settled = false;
    va_list arguments;
    va_start(arguments, format);
    int wanted = vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    size_t length = strlen(error->message);
    /* Half of a secret would not be recognized as one, so a cut takes the whole last word. */
    if ((size_t)wanted > length)
        while (length && !isspace((unsigned char)error->message[length - 1])) length--;
    while (length && isspace((unsigned char)error->message[length - 1])) length--;
    error->message[length] = '\0';
    return false;
}

const char *bb_class_of_sqlstate(const char *sqlstate) {
    static const char *const classes[][2] = {
        {"40001", "serialization"}, {"40P01", "deadlock"}, {"42501", "permission"}, {"55P03", "timeout"},
        {"57014", "timeout"},       {"57P", "connection"}, {"08P01", "other"},      {"08", "connection"},
        {"0A", "unsupported"},      {"22", "data"},        {"23", "constraint"},    {"28", "permission"},
        {"3D", "syntax"},           {"3F", "syntax"},      {"42", "syntax"},        {"53", "resource"},
        {"54", "resource"}};
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
        if (strncmp(sqlstate, classes[i][0], strlen(classes[i][0])) == 0) return classes[i][1];
    return "other";
}

int bb_return_error(lua_State *L, const bb_error *error) {
    luaL_pushfail(L);
    lua_createtable(L, 0, 3);
    bb_set_string(L, "class", error->class);
    bb_set_string(L, "message", error->message);
    bb_set_string(L, "code", error->code[0] ? error->code : NULL);
    if (error->settled) lua_pushboolean(L, true), lua_setfield(L, -2, "settled");
    luaL_newmetatable(L, "benchbox.error"); /* benchbox.errors gives it its methods. */
    lua_setmetatable(L, -2);
    return 2;
}
