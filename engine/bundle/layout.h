/* What each place in a bundle is for, as far as privacy goes: what the table of fields says, or else a guess. */
#ifndef BB_LAYOUT_H
#define BB_LAYOUT_H

#include "bundle/fields.h"
#include "codec/json.h"
#include "privacy/keys.h"
#include "privacy/scrubber.h"

typedef enum {
    BB_ZONE_SCHEMA,   /* Keys that the schema defines. */
    BB_ZONE_MEASURED, /* The same, where only strings can be private. */
    BB_ZONE_TABLES,   /* Keys are tables' names, which say nothing about their values. */
    BB_ZONE_SOURCES,  /* Keys are options' names, and values say where each came from. */
    BB_ZONE_TUNING,
    BB_ZONE_RAW,      /* What an adapter reported. */
    BB_ZONE_SETTINGS, /* What an engine reported. */
    BB_ZONE_OPTIONS,  /* Values are the user's. */
    BB_ZONE_SCENARIO, /* Keys are too. */
} bb_zone;

typedef struct bb_declarations bb_declarations;

typedef struct {
    const char *key, *last_word;
    const bb_field *field; /* NULL if the table lacks it. */
    bb_key_rule rule;
    bb_zone zone;  /* Where the key stands. */
    bb_zone inner; /* Where its members' keys stand. */
    const bb_declarations *declarations;
    bb_privacy_class holder; /* Of the block of options or settings that it is in, at any depth. */
    const char *option;      /* Its key in that block. */
    bool is_name, is_version;
    bool is_freed; /* Declared to be public. */
} bb_site;

bb_site bb_root_site(const bb_declarations *declarations);

bb_site bb_site_of(const bb_site *parent, const char *key, const json_t *value);

bb_site bb_site_of_item(const bb_site *array, const json_t *item);

bb_text_role bb_role_of_key(const bb_site *site);
bb_text_role bb_role_of_value(const bb_site *site, const char *text);

#endif
