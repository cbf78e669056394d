/* Integers as text. snprintf would cost more than the rest of our share of a request. */
#ifndef BB_DECIMAL_H
#define BB_DECIMAL_H

#include <stdint.h>
#include <string.h>

/* Writes the value and a NUL into the 21 bytes before `end`, and gives where it starts. */
static inline char *bb_decimal(char *end, int64_t value) {
    static const char PAIRS[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                                "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *--end = '\0';
    for (; __builtin_expect(size > UINT32_MAX, 0); size /= 100) memcpy(end -= 2, PAIRS + size % 100 * 2, 2);
    uint32_t rest = (uint32_t)size; /* Which is cheaper to divide. */
    for (; rest >= 100; rest /= 100) memcpy(end -= 2, PAIRS + (size_t)(rest % 100) * 2, 2);
    memcpy(end -= 2, PAIRS + (size_t)rest * 2, 2);
    end += rest < 10;
    if (value < 0) *--end = '-';
    return end;
}

#endif
