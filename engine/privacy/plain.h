/* Text whose form leaves no room for a host, a path or a key. */
#ifndef BB_PLAIN_H
#define BB_PLAIN_H

#include <stdbool.h>
#include <stddef.h>

/* A number, a size, a duration or a version: "-1", "64MB", "6.2 GiB", "5min", "3.11.2". */
bool bb_is_quantity(const char *text, size_t length);

/* One word as people type them: "zipfian", "read_committed", "utf8mb4", "us-east-1". */
bool bb_is_plain_word(const char *text, size_t length);

/* Plain words with commas between them. */
bool bb_is_plain_list(const char *text, size_t length);

/* A boolean, or a word that engines' enumerations use so widely that it names nobody. */
bool bb_is_stock_word(const char *text, size_t length);

#endif
