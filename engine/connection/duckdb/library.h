/* The part of DuckDB's C interface that the driver uses. It is loaded at run time, so building needs no DuckDB. */
#ifndef BB_DUCKDB_LIBRARY_H
#define BB_DUCKDB_LIBRARY_H

#include "sched/fiber.h"

typedef struct duck_cache *duck_cache;
typedef struct duck_call *duck_call; /* What a table function's callback is given. */
typedef struct duck_chunk *duck_chunk;
typedef struct duck_config *duck_config;
typedef struct duck_connection *duck_connection;
typedef struct duck_database *duck_database;
typedef struct duck_function *duck_function;
typedef struct duck_pending *duck_pending;
typedef struct duck_script *duck_script;
typedef struct duck_statement *duck_statement;
typedef struct duck_type *duck_type;
typedef struct duck_value *duck_value;
typedef struct duck_vector *duck_vector;

/* These are passed by value, so their layout is the library's. */
typedef struct {
    uint64_t counts[3];
    void *pointers[3];
} duck_result;
typedef struct {
    int32_t days;
} duck_date;
typedef struct {
    int64_t ticks;
} duck_moment;
typedef struct {
    int32_t months, days;
    int64_t microseconds;
} duck_interval;
typedef struct {
    uint64_t low, high;
} duck_wide;
typedef struct {
    const char *bytes;
    uint64_t length;
} duck_bytes;

/* Each is exported with the prefix duckdb_. An int is a status, 0 for success, unless the name says otherwise. */
#define BB_DUCKDB_FUNCTIONS(F)                                                                                         \
    F(const char *, library_version, void)                                                                             \
    F(void, free, void *)                                                                                              \
    F(duck_cache, create_instance_cache, void)                                                                         \
    F(int, get_or_create_from_cache, duck_cache, const char *, duck_database *, duck_config, char **)                  \
    F(int, create_config, duck_config *)                                                                               \
    F(int, set_config, duck_config, const char *, const char *)                                                        \
    F(void, destroy_config, duck_config *)                                                                             \
    F(void, close, duck_database *)                                                                                    \
    F(int, connect, duck_database, duck_connection *)                                                                  \
    F(void, disconnect, duck_connection *)                                                                             \
    F(void, interrupt, duck_connection)                                                                                \
    F(int, query, duck_connection, const char *, duck_result *)                                                        \
    F(uint64_t, extract_statements, duck_connection, const char *, duck_script *)                                      \
    F(const char *, extract_statements_error, duck_script)                                                             \
    F(void, destroy_extracted, duck_script *)                                                                          \
    F(int, prepare_extracted_statement, duck_connection, duck_script, uint64_t, duck_statement *)                      \
    F(const char *, prepare_error, duck_statement)                                                                     \
    F(int, prepared_statement_type, duck_statement)                                                                    \
    F(void, destroy_prepare, duck_statement *)                                                                         \
    F(uint64_t, nparams, duck_statement)                                                                               \
    F(int, bind_null, duck_statement, uint64_t)                                                                        \
    F(int, bind_boolean, duck_statement, uint64_t, bool)                                                               \
    F(int, bind_int64, duck_statement, uint64_t, int64_t)                                                              \
    F(int, bind_double, duck_statement, uint64_t, double)                                                              \
    F(int, bind_varchar_length, duck_statement, uint64_t, const char *, uint64_t)                                      \
    F(int, bind_blob, duck_statement, uint64_t, const void *, uint64_t)                                                \
    F(int, pending_prepared, duck_statement, duck_pending *)                                                           \
    F(const char *, pending_error, duck_pending)                                                                       \
    F(int, execute_pending, duck_pending, duck_result *)                                                               \
    F(void, destroy_pending, duck_pending *)                                                                           \
    F(const char *, result_error, duck_result *)                                                                       \
    F(int, result_return_type, duck_result)                                                                            \
    F(void, destroy_result, duck_result *)                                                                             \
    F(uint64_t, column_count, duck_result *)                                                                           \
    F(const char *, column_name, duck_result *, uint64_t)                                                              \
    F(int, column_type, duck_result *, uint64_t)                                                                       \
    F(duck_chunk, fetch_chunk, duck_result)                                                                            \
    F(uint64_t, data_chunk_get_size, duck_chunk)                                                                       \
    F(uint64_t, data_chunk_get_column_count, duck_chunk)                                                               \
    F(duck_vector, data_chunk_get_vector, duck_chunk, uint64_t)                                                        \
    F(void, destroy_data_chunk, duck_chunk *)                                                                          \
    F(void *, vector_get_data, duck_vector)                                                                            \
    F(const uint64_t *, vector_get_validity, duck_vector)                                                              \
    F(duck_type, vector_get_column_type, duck_vector)                                                                  \
    F(duck_vector, list_vector_get_child, duck_vector)                                                                 \
    F(duck_vector, array_vector_get_child, duck_vector)                                                                \
    F(duck_vector, struct_vector_get_child, duck_vector, uint64_t)                                                     \
    F(int, get_type_id, duck_type)                                                                                     \
    F(void, destroy_logical_type, duck_type *)                                                                         \
    F(uint8_t, decimal_scale, duck_type)                                                                               \
    F(int, decimal_internal_type, duck_type)                                                                           \
    F(int, enum_internal_type, duck_type)                                                                              \
    F(char *, enum_dictionary_value, duck_type, uint64_t)                                                              \
    F(uint64_t, array_type_array_size, duck_type)                                                                      \
    F(uint64_t, struct_type_child_count, duck_type)                                                                    \
    F(char *, struct_type_child_name, duck_type, uint64_t)                                                             \
    F(duck_value, create_date, duck_date)                                                                              \
    F(duck_value, create_time, duck_moment)                                                                            \
    F(duck_value, create_time_ns, duck_moment)                                                                         \
    F(duck_value, create_time_tz_value, duck_moment)                                                                   \
    F(duck_value, create_timestamp, duck_moment)                                                                       \
    F(duck_value, create_timestamp_s, duck_moment)                                                                     \
    F(duck_value, create_timestamp_ms, duck_moment)                                                                    \
    F(duck_value, create_timestamp_ns, duck_moment)                                                                    \
    F(duck_value, create_timestamp_tz, duck_moment)                                                                    \
    F(duck_value, create_interval, duck_interval)                                                                      \
    F(duck_value, create_uuid, duck_wide)                                                                              \
    F(duck_value, create_bit, duck_bytes)                                                                              \
    F(duck_type, create_logical_type, int)                                                                             \
    F(duck_type, create_decimal_type, uint8_t, uint8_t)                                                                \
    F(uint64_t, vector_size, void)                                                                                     \
    F(void, data_chunk_set_size, duck_chunk, uint64_t)                                                                 \
    F(duck_function, create_table_function, void)                                                                      \
    F(void, destroy_table_function, duck_function *)                                                                   \
    F(void, table_function_set_name, duck_function, const char *)                                                      \
    F(void, table_function_add_parameter, duck_function, duck_type)                                                    \
    F(void, table_function_set_bind, duck_function, void (*)(duck_call))                                               \
    F(void, table_function_set_init, duck_function, void (*)(duck_call))                                               \
    F(void, table_function_set_function, duck_function, void (*)(duck_call, duck_chunk))                               \
    F(int, register_table_function, duck_connection, duck_function)                                                    \
    F(duck_value, bind_get_parameter, duck_call, uint64_t)                                                             \
    F(void, bind_add_result_column, duck_call, const char *, duck_type)                                                \
    F(void, bind_set_bind_data, duck_call, void *, void (*)(void *))                                                   \
    F(void, bind_set_error, duck_call, const char *)                                                                   \
    F(void *, function_get_bind_data, duck_call)                                                                       \
    F(void, function_set_error, duck_call, const char *)                                                               \
    F(char *, get_varchar, duck_value)                                                                                 \
    F(void, destroy_value, duck_value *)

typedef struct {
#define BB_DUCKDB_MEMBER(result, name, ...) result (*(name))(__VA_ARGS__);
    BB_DUCKDB_FUNCTIONS(BB_DUCKDB_MEMBER)
#undef BB_DUCKDB_MEMBER
    duck_cache databases; /* Gives all who name one file, or one ":memory:NAME", the same instance. */
    int number;           /* From 0, in the order of loading. */
} bb_duckdb;

enum { BB_DUCKDB_MOST_LIBRARIES = 8 };

/* `path` is as for dlopen. A library stays loaded, and several versions may be. */
const bb_duckdb *bb_duckdb_load(const char *path, bb_error *error);

/* One that has been loaded. */
const bb_duckdb *bb_duckdb_numbered(int number);

#endif
