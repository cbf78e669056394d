/* The form of the table in fields.c, which validation and the anonymizer both follow. */
#ifndef BB_FIELDS_H
#define BB_FIELDS_H

#define BB_SOURCES                                                                                                     \
    "registered_default saved_config environment_variable cli_option runtime_override requested observed inferred "    \
    "unavailable applied_defaults"

/* One type, and any of the modifiers that follow the mask. COUNT and AMOUNT are small enough to calculate with. */
enum {
    BB_ANY,
    BB_TEXT,
    BB_ID, /* Text that is not empty. */
    BB_TIME,
    BB_REGION,
    BB_COUNT,
    BB_AMOUNT,
    BB_NUMBER,
    BB_FLAG,
    BB_OBJECT,
    BB_TYPE_MASK = 0xf,
    BB_LIST = 1 << 4,     /* An array of that type. */
    BB_REQUIRED = 1 << 5, /* Other fields may be absent or null. */
    BB_CLOSED = 1 << 6,   /* It may have no other members. */
    BB_OPEN = 1 << 7,     /* Adapters add members of their own. */
    BB_VARIES = 1 << 8,   /* Other tools may give it another type, so readers must not rely on this one. */
};

typedef enum {
    BB_GUESSED, /* Judged by its key, as an unknown field is. */
    BB_PUBLIC,  /* A number, a flag, or a block whose members have classes of their own. */
    BB_NAME,    /* This and the next three are the roles of privacy/scrubber.h. */
    BB_LABEL,
    BB_FREE,
    BB_MESSAGE,
    BB_CONTAINER, /* Becomes a pseudonym. */
    BB_RELATION,  /* A name, which is free text if a schema or a database qualifies it. */
    BB_WITHHELD,  /* Only a private bundle has it. */
    BB_MEASURED,  /* This and the rest are blocks; layout.h says how their unknown members are treated. */
    BB_TABLES,
    BB_ORIGINS,
    BB_REPORTED,
    BB_SETTINGS,
    BB_OPTIONS,
    BB_SCENARIO,
} bb_privacy_class;

typedef struct bb_field {
    const char *keys; /* Separated by spaces. "*" stands for every other key, and comes last. */
    int type;
    bb_privacy_class privacy;
    const struct bb_field *members; /* Of an object, ending in {0}. Without them it may hold anything. */
    const char *choices;            /* The words that a text may be. */
} bb_field;

extern const bb_field BB_BUNDLE;

/* NULL if `parent` is, or if the table lacks that member. */
const bb_field *bb_field_of(const bb_field *parent, const char *key);

#endif
