/* Orders and their line items. The long numbers are the seeds that TPC-H gives each column. */
#include "datagen/tpch_rows.h"
#include "datagen/tpch_words.h"

#include <pthread.h>
#include <time.h>

enum {
    LINE_COUNT_SEED = 1434868289,
    /* Days are counted from 1992-01-01. */
    FIRST_DAY_SINCE_1970 = 8035,
    CURRENT_DAY = 1263,
    LAST_ORDER_DAY = 2405,
    DAYS = 2557,
    DATE_BYTES = 10,
    LONGEST_LINE_COMMENT = 43,
    PREFETCHED_ORDERS = 3,
};

static char calendar[DAYS][16];

static void fill_calendar(void) {
    for (int day = 0; day < DAYS; day++) {
        time_t noon = (time_t)(FIRST_DAY_SINCE_1970 + day) * 86400 + 43200;
        struct tm date;
        (void)strftime(calendar[day], sizeof calendar[day], "%Y-%m-%d", gmtime_r(&noon, &date));
    }
}

BB_INLINE void date_field(bb_row *row, int day) { bb_text_field(row, calendar[day], DATE_BYTES, sizeof calendar[day]); }

static inline uint64_t next_wide(uint64_t *state) { return *state = *state * UINT64_C(6364136223846793005) + 1; }

static inline int64_t draw_wide_key(uint64_t *state, int64_t count) {
    uint64_t value = next_wide(state);
    return 1 + (int64_t)(((int64_t)value < 0 ? 0 - value : value) % (uint64_t)count);
}

/* dbgen passes over an order's unused draws with its 32-bit jump even here, where the signed product wraps. The result
 * depends on each order before it, and on making the jump in these steps. */
static inline uint64_t skip_unused_wide_draws(uint64_t state, int lines) {
    bb_lehmer factor = BB_LEHMER_MULTIPLIER;
    for (int unused = BB_MAX_LINES - lines; unused > 0; unused /= 2, factor = bb_lehmer_times(factor, factor))
        if (unused % 2) state = (uint64_t)((int64_t)(state * factor) % (int64_t)BB_LEHMER_MODULUS);
    return state;
}

void bb_skip_wide_keys(bb_tpch_slice *slice, int64_t orders) {
    bb_lehmer line_counts = bb_column(slice, LINE_COUNT_SEED, 1);
    for (; orders > 0; orders--) {
        next_wide(&slice->wide_customer_state);
        int lines = bb_draw(&line_counts, 1, BB_MAX_LINES);
        for (int line = 0; line < lines; line++) next_wide(&slice->wide_part_state);
        slice->wide_part_state = skip_unused_wide_draws(slice->wide_part_state, lines);
    }
}

/* The columns of a line item that take up to one draw a line. Its order's total and status need those before
 * SUPPLIER. */
enum { QUANTITY, DISCOUNT, TAX, PART, SHIP_DAY, SUPPLIER, COMMIT_DAY, RECEIPT_DAY, RETURN, INSTRUCTION, MODE, COLUMNS };

static const bb_lehmer LINE_SEEDS[COLUMNS] = {
    [QUANTITY] = 209208115,  [DISCOUNT] = 554590007,     [TAX] = 721958466,        [PART] = BB_PART_SEED,
    [SHIP_DAY] = 1769349045, [SUPPLIER] = 2095021727,    [COMMIT_DAY] = 904914315, [RECEIPT_DAY] = 373135028,
    [RETURN] = 717419739,    [INSTRUCTION] = 1371272478, [MODE] = 675466456,
};

/* Walks through orders, and through the lines of each. */
typedef struct {
    bb_tpch_sizes sizes;
    bb_lehmer order_days, line_counts;
    bb_lehmer next_order[COLUMNS], columns[COLUMNS];
    uint64_t wide_parts;
    int order_day, lines;
} order_walk;

typedef struct {
    int64_t part;
    int quantity, cents, discount, tax, ship_day;
} sale;

BB_INLINE order_walk start_walk(const bb_tpch_slice *slice) {
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_calendar);
    order_walk walk = {
        .sizes = slice->sizes,
        .order_days = bb_column(slice, 1066728069, 1),
        .line_counts = bb_column(slice, LINE_COUNT_SEED, 1),
        .wide_parts = slice->wide_part_state,
        .lines = BB_MAX_LINES,
    };
    for (int i = 0; i < COLUMNS; i++) walk.next_order[i] = bb_column(slice, LINE_SEEDS[i], BB_MAX_LINES);
    return walk;
}

BB_INLINE void enter_order(order_walk *walk, int columns, bb_lehmer order_jump) {
    if (walk->sizes.wide_keys) walk->wide_parts = skip_unused_wide_draws(walk->wide_parts, walk->lines);
    walk->order_day = bb_draw(&walk->order_days, 0, LAST_ORDER_DAY);
    walk->lines = bb_draw(&walk->line_counts, 1, BB_MAX_LINES);
    for (int i = 0; i < columns; i++) {
        walk->columns[i] = walk->next_order[i];
        walk->next_order[i] = bb_lehmer_times(walk->next_order[i], order_jump);
    }
}

BB_INLINE sale draw_sale(order_walk *walk) {
    sale s = {
        .part = walk->sizes.wide_keys ? draw_wide_key(&walk->wide_parts, walk->sizes.parts)
                                      : 1 + bb_draw_large(&walk->columns[PART], walk->sizes.parts),
        .quantity = bb_draw(&walk->columns[QUANTITY], 1, 50),
        .discount = bb_draw(&walk->columns[DISCOUNT], 0, 10),
        .tax = bb_draw(&walk->columns[TAX], 0, 8),
        .ship_day = walk->order_day + bb_draw(&walk->columns[SHIP_DAY], 1, 121),
    };
    s.cents = s.quantity * bb_retail_cents(s.part);
    return s;
}

/* Of every 32 keys the first 8 are used. */
static inline int64_t order_key(int64_t number) { return number / 8 * 32 + number % 8; }

/* Every third customer has no orders; a neighbour takes them. */
static inline int64_t active_customer(int64_t key, int64_t customers) {
    if (key % 3 != 0) return key;
    return key < customers ? key + 1 : key - 1;
}

bb_written bb_write_orders(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row) {
    const bb_lehmer order_jump = bb_lehmer_skip(1, BB_MAX_LINES);
    order_walk walk = start_walk(slice);
    uint64_t wide_customers = slice->wide_customer_state;
    bb_lehmer customers = bb_column(slice, BB_CUSTOMER_SEED, 1);
    bb_lehmer priorities = bb_column(slice, 591449447, 1);
    bb_lehmer clerks = bb_column(slice, 1171034773, 1);
    bb_comments comments = bb_comment_column(slice, 276090261, 1);
    for (int64_t number = slice->first + 1; number <= slice->end; number++) {
        enter_order(&walk, SUPPLIER, order_jump);
        int total_cents = 0;
        int shipped = 0;
        for (int line = 0; line < walk.lines; line++) {
            sale s = draw_sale(&walk);
            total_cents += s.cents * (100 - s.discount) / 100 * (100 + s.tax) / 100;
            shipped += s.ship_day <= CURRENT_DAY;
        }
        int64_t customer = walk.sizes.wide_keys ? draw_wide_key(&wide_customers, walk.sizes.customers)
                                                : 1 + bb_draw_large(&customers, walk.sizes.customers);
        bb_integer_field(&row, order_key(number));
        bb_integer_field(&row, active_customer(customer, walk.sizes.customers));
        bb_char_field(&row, "OPF"[(shipped > 0) + (shipped == walk.lines)]);
        bb_money_field(&row, total_cents);
        date_field(&row, walk.order_day);
        bb_word_field(&row, BB_DRAW_WORD(&priorities, PRIORITIES));
        bb_label_field(&row, "Clerk#", 1 + bb_draw_large(&clerks, walk.sizes.clerks));
        bb_integer_field(&row, 0);
        bb_next_comment_field(&row, &comments, pool, 19, 78);
        bb_end_row(&row);
    }
    return (bb_written){row.at, slice->end - slice->first};
}

BB_INLINE void rate_field(bb_row *row, int hundredths) {
    static const char rates[][4] = {"0.00", "0.01", "0.02", "0.03", "0.04", "0.05",
                                    "0.06", "0.07", "0.08", "0.09", "0.10"};
    bb_put_bytes(row, rates[hundredths], 4, 4);
    bb_end_field(row);
}

/* Only a line that has been received takes a draw. Half have, so this selects rather than branches. */
BB_INLINE char draw_return_flag(bb_lehmer *state, bool received) {
    bb_lehmer states[2] = {*state, *state};
    int returned = bb_draw(&states[1], 0, 1);
    *state = states[received];
    return "NNRA"[2 * received + returned];
}

BB_INLINE void line_fields(bb_row *row, order_walk *walk, int line) {
    bb_lehmer *columns = walk->columns;
    sale s = draw_sale(walk);
    int which_supplier = bb_draw(&columns[SUPPLIER], 0, BB_SUPPLIERS_PER_PART - 1);
    int receipt_day = s.ship_day + bb_draw(&columns[RECEIPT_DAY], 1, 30);
    bb_integer_field(row, s.part);
    bb_integer_field(row, bb_supplier_of_part(s.part, which_supplier, walk->sizes.suppliers));
    bb_put_char(row, (char)('0' + line));
    bb_end_field(row);
    bb_integer_field(row, s.quantity);
    bb_money_field(row, s.cents);
    rate_field(row, s.discount);
    rate_field(row, s.tax);
    bb_char_field(row, draw_return_flag(&columns[RETURN], receipt_day <= CURRENT_DAY));
    bb_char_field(row, "OF"[s.ship_day <= CURRENT_DAY]);
    date_field(row, s.ship_day);
    date_field(row, walk->order_day + bb_draw(&columns[COMMIT_DAY], 30, 90));
    date_field(row, receipt_day);
    bb_word_field(row, BB_DRAW_WORD(&columns[INSTRUCTION], INSTRUCTIONS));
    bb_word_field(row, BB_DRAW_WORD(&columns[MODE], SHIP_MODES));
}

bb_written bb_write_line_items(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row) {
    enum { COMMENT_DRAWS = BB_MAX_LINES * BB_COMMENT_DRAWS };
    const bb_lehmer order_jump = bb_lehmer_skip(1, BB_MAX_LINES);
    const bb_lehmer comment_jump = bb_lehmer_skip(1, COMMENT_DRAWS);
    const bb_lehmer prefetch_jump = bb_lehmer_skip(1, (int64_t)PREFETCHED_ORDERS * COMMENT_DRAWS);
    order_walk walk = start_walk(slice);
    bb_lehmer order_comments = bb_column(slice, 1095462486, COMMENT_DRAWS);
    bb_lehmer line_counts_ahead = bb_lehmer_skip(walk.line_counts, PREFETCHED_ORDERS);
    int64_t rows = 0;
    for (int64_t number = slice->first + 1; number <= slice->end; number++) {
        bb_lehmer ahead = bb_lehmer_times(order_comments, prefetch_jump);
        for (int lines = bb_draw(&line_counts_ahead, 1, BB_MAX_LINES); lines > 0; lines--)
            bb_prefetch_comment(&ahead, pool, LONGEST_LINE_COMMENT);

        enter_order(&walk, COLUMNS, order_jump);
        bb_lehmer comments = order_comments;
        order_comments = bb_lehmer_times(order_comments, comment_jump);
        for (int line = 1; line <= walk.lines; line++) {
            bb_integer_field(&row, order_key(number));
            line_fields(&row, &walk, line);
            bb_comment_field(&row, &comments, pool, 10, LONGEST_LINE_COMMENT);
            bb_end_row(&row);
        }
        rows += walk.lines;
    }
    return (bb_written){row.at, rows};
}
