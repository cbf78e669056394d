#include "connection/duckdb/values.h"

#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the order of the library's numbers, from 1. */
// clang-format off
#define TYPES(T) \
    T(BOOLEAN) T(TINYINT) T(SMALLINT) T(INTEGER) T(BIGINT) T(UTINYINT) T(USMALLINT) T(UINTEGER) T(UBIGINT) T(FLOAT) \
    T(DOUBLE) T(TIMESTAMP) T(DATE) T(TIME) T(INTERVAL) T(HUGEINT) T(VARCHAR) T(BLOB) T(DECIMAL) T(TIMESTAMP_S) \
    T(TIMESTAMP_MS) T(TIMESTAMP_NS) T(ENUM) T(LIST) T(STRUCT) T(MAP) T(UUID) T(UNION) T(BIT) T(TIMETZ) \
    T(TIMESTAMPTZ) T(UHUGEINT) T(ARRAY) T(ANY) T(BIGNUM) T(SQLNULL) T(STRING_LITERAL) T(INTEGER_LITERAL) T(TIME_NS) \
    T(GEOMETRY)
// clang-format on
#define TYPE_ID(name) TYPE_##name,
#define TYPE_NAME(name) #name,
enum { TYPE_INVALID, TYPES(TYPE_ID) TYPE_COUNT };
static const char *const TYPE_NAMES[] = {"", TYPES(TYPE_NAME)};

enum { MOST_INLINE_BYTES = 12, MOST_DEPTH = 64 };

typedef unsigned __int128 magnitude;

typedef struct {
    const bb_duckdb *duck;
    duck_vector vector;
    duck_type type;
    int id;
    const void *data;
    const uint64_t *validity;
} column;

static column open_column(const bb_duckdb *duck, duck_vector vector) {
    duck_type type = duck->vector_get_column_type(vector);
    int id = duck->get_type_id(type);
    bool has_data = id != TYPE_STRUCT && id != TYPE_UNION && id != TYPE_ARRAY && id > TYPE_INVALID && id < TYPE_COUNT;
    const void *data = has_data ? duck->vector_get_data(vector) : NULL;
    return (column){duck, vector, type, id, data, duck->vector_get_validity(vector)};
}

static void close_column(column *source) { source->duck->destroy_logical_type(&source->type); }

static magnitude wide_at(const void *data, uint64_t row) {
    duck_wide wide = ((const duck_wide *)data)[row];
    return (magnitude)wide.high << 64 | wide.low;
}

static __int128 integer_at(int id, const void *data, uint64_t row) {
    switch (id) {
    case TYPE_TINYINT: return (int)((const int8_t *)data)[row];
    case TYPE_SMALLINT: return ((const int16_t *)data)[row];
    case TYPE_INTEGER: return ((const int32_t *)data)[row];
    case TYPE_BIGINT: return ((const int64_t *)data)[row];
    case TYPE_USMALLINT: return ((const uint16_t *)data)[row];
    case TYPE_UINTEGER: return ((const uint32_t *)data)[row];
    case TYPE_UBIGINT: return ((const uint64_t *)data)[row];
    case TYPE_HUGEINT: return (__int128)wide_at(data, row);
    default: return ((const uint8_t *)data)[row];
    }
}

/* A length, then the bytes themselves, or four of them and a pointer to all. */
static duck_bytes bytes_at(const void *data, uint64_t row) {
    const char *slot = (const char *)data + row * 16, *bytes = slot + 4;
    uint32_t length;
    memcpy(&length, slot, sizeof length);
    if (length > MOST_INLINE_BYTES) memcpy(&bytes, slot + 8, sizeof bytes);
    return (duck_bytes){bytes, length};
}

static void add_digits(bb_buffer *text, magnitude digits, int scale) {
    char reversed[48], *end = reversed + sizeof reversed, *start = end;
    for (int place = 0; digits > 0 || place <= scale; place++, digits /= 10) {
        if (place == scale && scale > 0) *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    bb_buffer_add(text, start, (size_t)(end - start));
}

static void add_decimal(bb_buffer *text, __int128 value, int scale) {
    if (value < 0) bb_buffer_add_text(text, "-");
    add_digits(text, value < 0 ? -(magnitude)value : (magnitude)value, scale);
}

static void add_and_free(const bb_duckdb *duck, bb_buffer *text, char *owned) {
    if (owned) bb_buffer_add_text(text, owned);
    text->failed |= !owned;
    duck->free(owned);
}

/* The shortest decimal that stands for it, so that 0.1 does not become 0.10000000149. */
static double widen(float value) {
    char text[32];
    for (int digits = 6; digits <= 9; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == value) break;
    }
    return strtod(text, NULL);
}

/* For the types whose text is best left to the library; otherwise NULL. */
static duck_value library_value(const column *source, uint64_t row) {
    const bb_duckdb *duck = source->duck;
    const duck_moment *moments = source->data;
    switch (source->id) {
    case TYPE_DATE: return duck->create_date(((const duck_date *)source->data)[row]);
    case TYPE_TIME: return duck->create_time(moments[row]);
    case TYPE_TIME_NS: return duck->create_time_ns(moments[row]);
    case TYPE_TIMETZ: return duck->create_time_tz_value(moments[row]);
    case TYPE_TIMESTAMP: return duck->create_timestamp(moments[row]);
    case TYPE_TIMESTAMP_S: return duck->create_timestamp_s(moments[row]);
    case TYPE_TIMESTAMP_MS: return duck->create_timestamp_ms(moments[row]);
    case TYPE_TIMESTAMP_NS: return duck->create_timestamp_ns(moments[row]);
    case TYPE_TIMESTAMPTZ: return duck->create_timestamp_tz(moments[row]);
    case TYPE_INTERVAL: return duck->create_interval(((const duck_interval *)source->data)[row]);
    case TYPE_BIT: return duck->create_bit(bytes_at(source->data, row));
    case TYPE_UUID: {
        duck_wide stored = ((const duck_wide *)source->data)[row]; /* With its top bit flipped, so that it sorts. */
        return duck->create_uuid((duck_wide){stored.low, stored.high ^ UINT64_C(1) << 63});
    }
    default: return NULL;
    }
}

static bool read_value(const column *source, uint64_t row, int depth, bb_value *value, bb_buffer *text);

/* Adds one part of a nested value, as it would be written in SQL. */
static bool add_part(const bb_duckdb *duck, duck_vector vector, uint64_t row, int depth, bb_buffer *text) {
    column source = open_column(duck, vector);
    bb_buffer own = {0};
    bb_value value = {.kind = BB_NULL};
    bool ok = depth < MOST_DEPTH && read_value(&source, row, depth + 1, &value, &own);
    bool quoted = source.id == TYPE_VARCHAR || source.id == TYPE_ENUM || source.id == TYPE_BLOB;
    switch (value.kind) {
    case BB_NULL: bb_buffer_add_text(text, "NULL"); break;
    case BB_BOOLEAN: bb_buffer_add_text(text, value.integer ? "true" : "false"); break;
    case BB_INTEGER: add_decimal(text, value.integer, 0); break;
    case BB_FLOAT: {
        char digits[32];
        snprintf(digits, sizeof digits, "%.15g", value.real);
        bb_buffer_printf(text, "%.*g", strtod(digits, NULL) == value.real ? 15 : 17, value.real);
        break;
    }
    case BB_BYTES:
    case BB_TEXT:
        bb_buffer_add(text, "'", quoted);
        for (size_t i = 0; i < value.length; i++) {
            bb_buffer_add(text, "'", quoted && value.text[i] == '\'');
            bb_buffer_add(text, value.text + i, 1);
        }
        bb_buffer_add(text, "'", quoted);
        break;
    }
    bb_buffer_free(&own);
    close_column(&source);
    return ok;
}

static bool add_list(const column *source, uint64_t row, int depth, bb_buffer *text) {
    const bb_duckdb *duck = source->duck;
    const uint64_t *spans = source->data;
    bool is_array = source->id == TYPE_ARRAY, is_map = source->id == TYPE_MAP, ok = true;
    uint64_t count = is_array ? duck->array_type_array_size(source->type) : spans[2 * row + 1];
    uint64_t first = is_array ? row * count : spans[2 * row];
    duck_vector items = (is_array ? duck->array_vector_get_child : duck->list_vector_get_child)(source->vector);
    bb_buffer_add_text(text, is_map ? "{" : "[");
    for (uint64_t item = first; ok && item < first + count; item++) {
        if (item > first) bb_buffer_add_text(text, ", ");
        if (is_map) {
            ok = add_part(duck, duck->struct_vector_get_child(items, 0), item, depth, text);
            bb_buffer_add_text(text, ": ");
        }
        ok = ok && add_part(duck, is_map ? duck->struct_vector_get_child(items, 1) : items, item, depth, text);
    }
    bb_buffer_add_text(text, is_map ? "}" : "]");
    return ok;
}

static bool add_struct(const column *source, uint64_t row, int depth, bb_buffer *text) {
    const bb_duckdb *duck = source->duck;
    bool ok = true;
    bb_buffer_add_text(text, "{");
    for (uint64_t field = 0; ok && field < duck->struct_type_child_count(source->type); field++) {
        if (field > 0) bb_buffer_add_text(text, ", ");
        add_and_free(duck, text, duck->struct_type_child_name(source->type, field));
        bb_buffer_add_text(text, ": ");
        ok = add_part(duck, duck->struct_vector_get_child(source->vector, field), row, depth, text);
    }
    bb_buffer_add_text(text, "}");
    return ok;
}

static bool add_text(const column *source, uint64_t row, int depth, bb_buffer *text) {
    const bb_duckdb *duck = source->duck;
    switch (source->id) {
    case TYPE_LIST:
    case TYPE_ARRAY:
    case TYPE_MAP: return add_list(source, row, depth, text);
    case TYPE_STRUCT: return add_struct(source, row, depth, text);
    case TYPE_UNION: {
        const uint8_t *tags = duck->vector_get_data(duck->struct_vector_get_child(source->vector, 0));
        return add_part(duck, duck->struct_vector_get_child(source->vector, tags[row] + 1U), row, depth, text);
    }
    case TYPE_UBIGINT:
    case TYPE_HUGEINT: return add_decimal(text, integer_at(source->id, source->data, row), 0), true;
    case TYPE_UHUGEINT: return add_digits(text, wide_at(source->data, row), 0), true;
    case TYPE_DECIMAL: {
        __int128 digits = integer_at(duck->decimal_internal_type(source->type), source->data, row);
        return add_decimal(text, digits, duck->decimal_scale(source->type)), true;
    }
    case TYPE_ENUM: {
        uint64_t index = (uint64_t)integer_at(duck->enum_internal_type(source->type), source->data, row);
        return add_and_free(duck, text, duck->enum_dictionary_value(source->type, index)), true;
    }
    default: break;
    }
    duck_value value = library_value(source, row);
    if (!value) return false;
    add_and_free(duck, text, duck->get_varchar(value));
    duck->destroy_value(&value);
    return true;
}

/* False for a value that only takes a text form. */
static bool read_plain(const column *source, uint64_t row, bb_value *value) {
    int id = source->id;
    if (id == TYPE_SQLNULL || (source->validity && !(source->validity[row / 64] >> row % 64 & 1))) {
        *value = (bb_value){.kind = BB_NULL};
    } else if (id == TYPE_FLOAT || id == TYPE_DOUBLE) {
        double real =
            id == TYPE_FLOAT ? widen(((const float *)source->data)[row]) : ((const double *)source->data)[row];
        *value = (bb_value){.kind = BB_FLOAT, .real = real};
    } else if (id == TYPE_VARCHAR || id == TYPE_BLOB || id == TYPE_GEOMETRY) {
        duck_bytes bytes = bytes_at(source->data, row);
        *value = (bb_value){.kind = BB_TEXT, .text = bytes.bytes, .length = bytes.length};
    } else if ((id >= TYPE_BOOLEAN && id <= TYPE_UBIGINT) || id == TYPE_HUGEINT || id == TYPE_UHUGEINT) {
        __int128 integer = integer_at(id == TYPE_UHUGEINT ? TYPE_HUGEINT : id, source->data, row);
        if (integer > INT64_MAX || integer < (id == TYPE_UHUGEINT ? 0 : INT64_MIN)) return false;
        *value = (bb_value){.kind = id == TYPE_BOOLEAN ? BB_BOOLEAN : BB_INTEGER, .integer = (int64_t)integer};
    } else {
        return false;
    }
    return true;
}

/* A value that has to be written out is kept in `text`. */
static bool read_value(const column *source, uint64_t row, int depth, bb_value *value, bb_buffer *text) {
    if (read_plain(source, row, value)) return true;
    text->length = 0;
    if (!add_text(source, row, depth, text) || text->failed) return false;
    *value = (bb_value){.kind = BB_TEXT, .text = text->data ? text->data : "", .length = text->length};
    return true;
}

bool bb_duckdb_deliver_rows(const bb_duckdb *duck, duck_chunk chunk, bb_sink *sink, bb_error *error) {
    size_t width = duck->data_chunk_get_column_count(chunk), opened = 0;
    column *columns = calloc(width, sizeof *columns);
    bb_value *values = calloc(width, sizeof *values);
    bb_buffer *texts = calloc(width, sizeof *texts);
    bool ok = columns && values && texts;
    if (!ok) bb_fail(error, "resource", "out of memory");
    for (; ok && opened < width; opened++)
        columns[opened] = open_column(duck, duck->data_chunk_get_vector(chunk, opened));
    for (uint64_t row = 0, rows = duck->data_chunk_get_size(chunk); ok && row < rows; row++) {
        for (size_t i = 0; ok && i < width; i++) {
            ok = read_value(&columns[i], row, 0, &values[i], &texts[i]);
            if (!ok)
                bb_fail(error, "unsupported", "the values of column %zu cannot be read; cast it to VARCHAR", i + 1);
        }
        ok = ok && (sink->row(sink, values, (int)width) || bb_fail(error, "other", "the rows were refused"));
    }
    for (size_t i = 0; i < opened; i++) {
        close_column(&columns[i]);
        bb_buffer_free(&texts[i]);
    }
    free(columns);
    free(values);
    free(texts);
    return ok;
}

bool bb_duckdb_deliver_columns(const bb_duckdb *duck, duck_result *result, bb_sink *sink, bb_error *error) {
    for (uint64_t i = 0; i < duck->column_count(result); i++) {
        int id = duck->column_type(result, i);
        if (!sink->column(sink, (int)i, duck->column_name(result, i), id < TYPE_COUNT ? TYPE_NAMES[id] : ""))
            return bb_fail(error, "other", "the columns were refused");
    }
    return true;
}
