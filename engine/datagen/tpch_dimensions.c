/* The tables that orders refer to. The long numbers are the seeds that TPC-H gives each column. */
#include "datagen/tpch_rows.h"
#include "datagen/tpch_words.h"

enum { ADDRESS_DRAWS = 9, PHONE_DRAWS = 3, NAME_COLORS = 5 };

/* Regions and nations are each one slice. */
bb_written bb_write_regions(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row) {
    bb_comments comments = bb_comment_column(slice, 1500869201, 1);
    for (int key = 0; key < BB_COUNT_OF(REGIONS); key++) {
        bb_integer_field(&row, key);
        bb_word_field(&row, &REGIONS[key]);
        bb_next_comment_field(&row, &comments, pool, 28, 115);
        bb_end_row(&row);
    }
    return (bb_written){row.at, BB_COUNT_OF(REGIONS)};
}

bb_written bb_write_nations(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row) {
    bb_comments comments = bb_comment_column(slice, 606179079, 1);
    for (int key = 0; key < BB_COUNT_OF(NATIONS); key++) {
        bb_integer_field(&row, key);
        bb_word_field(&row, &NATIONS[key]);
        bb_integer_field(&row, REGION_OF_NATION[key]);
        bb_next_comment_field(&row, &comments, pool, 28, 115);
        bb_end_row(&row);
    }
    return (bb_written){row.at, BB_COUNT_OF(NATIONS)};
}

/* The columns that suppliers and customers both have. */
typedef struct {
    bb_lehmer address, nation, phone, balance;
} account_columns;

static account_columns account_columns_at(const bb_tpch_slice *slice, account_columns seeds) {
    return (account_columns){bb_column(slice, seeds.address, ADDRESS_DRAWS), bb_column(slice, seeds.nation, 1),
                             bb_column(slice, seeds.phone, PHONE_DRAWS), bb_column(slice, seeds.balance, 1)};
}

BB_INLINE void address_field(bb_row *row, bb_lehmer *state) {
    int length = bb_draw(state, 10, 40);
    char address[5 * (ADDRESS_DRAWS - 1)];
    for (size_t group = 0; group < sizeof address; group += 5) {
        /* Negated, because in dbgen the size of this range overflows to -2^31. */
        uint32_t bits = 0U - (uint32_t)bb_draw_large(state, INT64_C(1) << 31);
        for (size_t i = 0; i < 5; i++, bits >>= 6) address[group + i] = ADDRESS_ALPHABET[bits % 64];
    }
    bb_text_field(row, address, (size_t)length, sizeof address);
}

BB_INLINE void account_fields(bb_row *row, account_columns *columns, const char *label, int64_t key) {
    bb_integer_field(row, key);
    bb_label_field(row, label, key);
    address_field(row, &columns->address);
    int nation = bb_draw(&columns->nation, 0, BB_COUNT_OF(NATIONS) - 1);
    bb_integer_field(row, nation);
    bb_begin_text(row);
    bb_put_padded(row, 10 + nation, 2);
    for (int group = 0; group < 2; group++) {
        bb_put_char(row, '-');
        bb_put_padded(row, bb_draw(&columns->phone, 100, 999), 3);
    }
    bb_put_char(row, '-');
    bb_put_padded(row, bb_draw(&columns->phone, 1000, 9999), 4);
    bb_end_text(row);
    bb_money_field(row, bb_draw(&columns->balance, -99999, 999999));
}

typedef struct {
    bb_lehmer chance, verdict, gap, offset;
} review_columns;

/* One supplier in a thousand has "Customer ... Complaints" or "Customer ... Recommends" laid over its comment. */
static void add_review(review_columns *columns, char *comment, int length) {
    enum { SUBJECT_BYTES = 9, VERDICT_BYTES = 10 };
    static const bb_word subject = BB_WORD("Customer ");
    static const bb_word verdicts[] = {BB_WORD("Complaints"), BB_WORD("Recommends")};
    int room = length - SUBJECT_BYTES - VERDICT_BYTES;
    int gap = bb_draw(&columns->gap, 0, room);
    int offset = bb_draw(&columns->offset, 0, room - gap);
    const bb_word *verdict = &verdicts[bb_draw(&columns->verdict, 0, 100) >= 50];
    if (bb_draw(&columns->chance, 1, 10000) > 10) return;
    memcpy(comment + offset, subject.text, SUBJECT_BYTES);
    memcpy(comment + offset + SUBJECT_BYTES + gap, verdict->text, VERDICT_BYTES);
}

bb_written bb_write_suppliers(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row) {
    account_columns account = account_columns_at(slice, (account_columns){706178559, 110356601, 884434366, 962338209});
    bb_comments comments = bb_comment_column(slice, 1341315363, 1);
    review_columns reviews = {bb_column(slice, 202794285, 1), bb_column(slice, 753643799, 1),
                              bb_column(slice, 263032577, 1), bb_column(slice, 715851524, 1)};
    for (int64_t key = slice->first + 1; key <= slice->end; key++) {
        account_fields(&row, &account, "Supplier#", key);
        char *comment = row.csv ? row.at + 1 : row.at;
        add_review(&reviews, comment, bb_next_comment_field(&row, &comments, pool, 25, 100));
        bb_end_row(&row);
    }
    return (bb_written){row.at, slice->end - slice->first};
}

bb_written bb_write_customers(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row) {
    account_columns account =
        account_columns_at(slice, (account_columns){881155353, 1489529863, 1521138112, 298370230});
    bb_lehmer segment = bb_column(slice, 1140279430, 1);
    bb_comments comments = bb_comment_column(slice, 1335826707, 1);
    for (int64_t key = slice->first + 1; key <= slice->end; key++) {
        account_fields(&row, &account, "Customer#", key);
        bb_word_field(&row, BB_DRAW_WORD(&segment, SEGMENTS));
        bb_next_comment_field(&row, &comments, pool, 29, 116);
        bb_end_row(&row);
    }
    return (bb_written){row.at, slice->end - slice->first};
}

BB_INLINE void words_field(bb_row *row, const bb_word *const *words, int count) {
    bb_begin_text(row);
    for (int i = 0; i < count; i++) {
        if (i > 0) bb_put_char(row, ' ');
        bb_put_word(row, words[i]);
    }
    bb_end_text(row);
}

/* The name is the head of a shuffle of all the colors; the rest of the shuffle cannot change it. */
BB_INLINE void part_name_field(bb_row *row, bb_lehmer state) {
    uint8_t order[BB_COUNT_OF(COLORS)];
    for (int i = 0; i < BB_COUNT_OF(COLORS); i++) order[i] = (uint8_t)i;
    const bb_word *name[NAME_COLORS];
    for (int i = 0; i < NAME_COLORS; i++) {
        int other = bb_draw(&state, i, BB_COUNT_OF(COLORS) - 1);
        name[i] = &COLORS[order[other]];
        order[other] = order[i];
    }
    words_field(row, name, NAME_COLORS);
}

BB_INLINE void numbered_field(bb_row *row, const char *prefix, int number) {
    bb_begin_text(row);
    bb_put_bytes(row, prefix, strlen(prefix), strlen(prefix));
    bb_put_short(row, (uint32_t)number);
    bb_end_text(row);
}

bb_written bb_write_parts(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row) {
    enum { METALS = BB_COUNT_OF(TYPE_METALS), FINISHES = BB_COUNT_OF(TYPE_FINISHES) };
    enum { KINDS = BB_COUNT_OF(CONTAINER_KINDS) };
    const bb_lehmer name_jump = bb_lehmer_skip(1, BB_COUNT_OF(COLORS));
    bb_lehmer names = bb_column(slice, 709314158, BB_COUNT_OF(COLORS));
    bb_lehmer makers = bb_column(slice, 1, 1);
    bb_lehmer brands = bb_column(slice, 46831694, 1);
    bb_lehmer types = bb_column(slice, 1841581359, 1);
    bb_lehmer sizes = bb_column(slice, 1193163244, 1);
    bb_lehmer containers = bb_column(slice, 727633698, 1);
    bb_comments comments = bb_comment_column(slice, 804159733, 1);
    for (int64_t key = slice->first + 1; key <= slice->end; key++) {
        bb_integer_field(&row, key);
        part_name_field(&row, names);
        names = bb_lehmer_times(names, name_jump);
        int maker = bb_draw(&makers, 1, 5);
        numbered_field(&row, "Manufacturer#", maker);
        numbered_field(&row, "Brand#", 10 * maker + bb_draw(&brands, 1, 5));
        int type = bb_draw(&types, 0, BB_COUNT_OF(TYPE_GRADES) * FINISHES * METALS - 1);
        const bb_word *type_words[] = {&TYPE_GRADES[type / METALS / FINISHES], &TYPE_FINISHES[type / METALS % FINISHES],
                                       &TYPE_METALS[type % METALS]};
        words_field(&row, type_words, 3);
        bb_integer_field(&row, bb_draw(&sizes, 1, 50));
        int container = bb_draw(&containers, 0, BB_COUNT_OF(CONTAINER_SIZES) * KINDS - 1);
        const bb_word *container_words[] = {&CONTAINER_SIZES[container / KINDS], &CONTAINER_KINDS[container % KINDS]};
        words_field(&row, container_words, 2);
        bb_money_field(&row, bb_retail_cents(key));
        bb_next_comment_field(&row, &comments, pool, 5, 22);
        bb_end_row(&row);
    }
    return (bb_written){row.at, slice->end - slice->first};
}

bb_written bb_write_part_suppliers(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row) {
    bb_lehmer quantities = bb_column(slice, 1671059989, BB_SUPPLIERS_PER_PART);
    bb_lehmer costs = bb_column(slice, 1051288424, BB_SUPPLIERS_PER_PART);
    bb_comments comments = bb_comment_column(slice, 1961692154, BB_SUPPLIERS_PER_PART);
    for (int64_t part = slice->first + 1; part <= slice->end; part++) {
        for (int which = 0; which < BB_SUPPLIERS_PER_PART; which++) {
            bb_integer_field(&row, part);
            bb_integer_field(&row, bb_supplier_of_part(part, which, slice->sizes.suppliers));
            bb_integer_field(&row, bb_draw(&quantities, 1, 9999));
            bb_money_field(&row, bb_draw(&costs, 100, 100000));
            bb_next_comment_field(&row, &comments, pool, 49, 198);
            bb_end_row(&row);
        }
    }
    return (bb_written){row.at, (slice->end - slice->first) * BB_SUPPLIERS_PER_PART};
}
