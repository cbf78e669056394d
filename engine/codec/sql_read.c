/* Decides whether a statement only reads. A wrong "yes" repeats a user's write, so every doubt is a "no". */
#include "codec/sql.h"

#include <stdint.h>

static const char READ_STARTS[] = " select with values table from show describe desc explain summarize pivot unpivot ";

/* SHARE is for row locks, and NEXTVAL for sequences that are read without parentheses. */
static const char WRITE_WORDS[] =
    " insert update delete merge into create drop alter truncate call exec execute refresh copy share nextval ";

/* A user's function may write, as in SELECT new_order(1), so a name before a parenthesis has to be one of these. */
static const char HARMLESS_BEFORE_PARENTHESIS[] =
    /* Keywords */
    " all and any array as between by case cube distinct else except exclude exists explain filter from group having"
    " ilike in intersect interval join lateral like limit materialized not offset on or over pivot prewhere qualify"
    " rollup row select sets some struct then union unpivot using values when where"
    /* Types */
    " cast char character decimal float numeric nullable safe_cast timestamp try_cast varchar varying"
    /* Aggregates and windows */
    " any_value approx_count_distinct approx_distinct argmax argmin array_agg avg avgif bool_and bool_or corr count"
    " count_if countif cume_dist dense_rank first first_value group_concat grouping json_agg jsonb_agg lag last"
    " last_value lead listagg max max_by median min min_by mode nth_value ntile percent_rank percentile_cont"
    " percentile_disc quantile rank row_number stddev stddev_pop stddev_samp string_agg sum sumif total uniq uniqexact"
    " var_pop var_samp variance"
    /* Numbers and choices */
    " abs ceil ceiling coalesce exp floor greatest if ifnull iif least ln log log10 mod nullif nvl pow power rand"
    " random round sign sqrt trunc typeof"
    /* Text */
    " ascii char_length chr concat concat_ws format hex instr left length lower lpad ltrim md5 octet_length position"
    " printf regexp_extract regexp_like regexp_matches regexp_replace repeat replace reverse right rpad rtrim"
    " split_part starts_with strlen strpos substr substring to_char to_tsquery to_tsvector tostring trim upper"
    /* Time */
    " age current_date current_timestamp date date_add date_diff date_format date_part date_sub date_trunc dateadd"
    " datediff datetime day extract hour julianday minute month now strftime time to_date to_timestamp todate"
    " todatetime today tostartofday tostartofmonth toyear toyyyymm year"
    /* Collections and tables */
    " array_length cardinality explode flatten generate_series json_build_object json_each json_extract json_object"
    " json_value jsonb_build_object numbers range read_csv read_csv_auto read_json read_parquet unnest version ";

/* After AS or WITH, a parenthesis follows an alias or a type, not a function. */
static bool may_call_users_function(bb_sql_token before, bb_sql_token name) {
    if (name.kind != BB_SQL_WORD && name.kind != BB_SQL_QUOTED) return false;
    if (bb_sql_is_word(before, " as with recursive ")) return false;
    return bb_sql_is_symbol(before, '.') || !bb_sql_is_word(name, HARMLESS_BEFORE_PARENTHESIS);
}

/* Whether the parenthesis that `rest` follows is a table's, so that only an alias can come after it. That is not so of
 * every one: DISTINCT ON (a) f(b) calls f. */
static bool opens_table(bb_sql_token before_previous, bb_sql_token previous, bb_sql_scanner rest) {
    static const char BEFORE_TABLE[] = " from join lateral ";
    if (bb_sql_is_symbol(previous, ',')) return bb_sql_is_word(bb_sql_scan_code(&rest), " values ");
    if (bb_sql_is_word(previous, BEFORE_TABLE)) return !bb_sql_is_word(before_previous, " distinct ");
    return bb_sql_is_word(before_previous, BEFORE_TABLE) && bb_sql_is_word(previous, " generate_series range unnest ");
}

bool bb_sql_is_read(bb_sql_scanner scanner) {
    bb_sql_token token = bb_sql_scan_code(&scanner), previous = {0}, before_previous = {0};
    while (bb_sql_is_symbol(token, '(')) token = bb_sql_scan_code(&scanner);
    if (!bb_sql_is_word(token, READ_STARTS)) return false;
    /* A bit for each open parenthesis, and for each of the latest tokens; the newest is the lowest. */
    uint64_t open_tables = 0, closed_tables = 0;
    for (; token.kind != BB_SQL_END && !bb_sql_is_symbol(token, ';'); token = bb_sql_scan_code(&scanner)) {
        if (token.kind == BB_SQL_UNCLOSED || token.kind == BB_SQL_CONDITION || bb_sql_is_word(token, WRITE_WORDS))
            return false;
        closed_tables <<= 1;
        if (bb_sql_is_symbol(token, '(')) {
            bool follows_alias = closed_tables & 4; /* As in (VALUES (1)) v(a). */
            if (!follows_alias && may_call_users_function(before_previous, previous)) return false;
            open_tables = open_tables << 1 | opens_table(before_previous, previous, scanner);
        } else if (bb_sql_is_symbol(token, ')')) {
            closed_tables |= open_tables & 1;
            open_tables >>= 1;
        }
        if (bb_sql_is_word(previous, " next ") && bb_sql_is_word(token, " value ")) return false; /* Of a sequence. */
        before_previous = previous;
        previous = token;
    }
    while (bb_sql_is_symbol(token, ';')) token = bb_sql_scan_code(&scanner);
    return token.kind == BB_SQL_END;
}

static bool ends_statement(bb_sql_token token) { return token.kind == BB_SQL_END || bb_sql_is_symbol(token, ';'); }

bool bb_sql_fails_whole(bb_sql_scanner scanner, bool in_transaction) {
    bool has_lasted = false;
    for (bb_sql_token first; (first = bb_sql_scan_code(&scanner)).kind != BB_SQL_END;) {
        if (ends_statement(first)) continue;
        if (has_lasted) return false;
        bb_sql_token next = bb_sql_scan_code(&scanner);
        if (bb_sql_is_word(first, " begin start ") &&
            (ends_statement(next) || bb_sql_is_word(next, " transaction tran work "))) {
            has_lasted = in_transaction; /* On MySQL it commits the one that is open. */
            in_transaction = true;
        } else if (bb_sql_is_word(first, " commit ")) {
            has_lasted = true;
        } else if (bb_sql_is_word(first, " rollback ")) {
            in_transaction = false;
        } else if (!in_transaction && !bb_sql_is_word(first, " set ")) {
            if (!bb_sql_is_symbol(first, '(') &&
                !bb_sql_is_word(first, " select with insert update delete replace merge create alter drop truncate "))
                return false;
            has_lasted = true;
        }
        while (!ends_statement(next)) next = bb_sql_scan_code(&scanner);
    }
    return true;
}
