#include "datagen/text_pool.h"

#include "sched/stop.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define SECTION_BYTES (6L * 1024 * 1024)
#define HUGE_PAGE_BYTES (2L * 1024 * 1024)
#define MARKS_BYTES ((BB_TEXT_POOL_BYTES / BB_MARK_SPACING + 1) * sizeof(bb_sentence_mark))
enum { SECTIONS = BB_TEXT_POOL_BYTES / SECTION_BYTES };

/* The pool is one run of sentences from one seed, the first state here. So that threads can share the work, this
 * gives, for every 6 MiB, how much further on the next sentence starts and the state before it. Each build proves
 * the table: a section must end on the next one's first byte, in its state. */
static const struct {
    uint8_t lead_bytes;
    bb_lehmer state;
} SECTION_STARTS[SECTIONS] = {
    {0, 933588178},   {4, 579474733},   {16, 1888250274}, {37, 1354368894}, {85, 1904724150}, {28, 1945341676},
    {58, 1358749167}, {45, 1418473678}, {5, 1084712691},  {51, 168992274},  {41, 1741907483}, {42, 1029186898},
    {72, 1660598068}, {47, 1604282204}, {21, 1397526647}, {11, 1352023011}, {64, 1657717780}, {42, 1316970575},
    {29, 1358990323}, {6, 612531376},   {39, 2019991394}, {54, 114825735},  {25, 1815629193}, {17, 1662192876},
    {15, 1875494444}, {42, 400078567},  {84, 2025297032}, {46, 1853641318}, {74, 1950398647}, {63, 1519100057},
    {24, 1230768624}, {11, 872197127},  {8, 2090819191},  {15, 970916286},  {88, 1275107165}, {15, 2144561213},
    {90, 454926013},  {62, 2147350639}, {26, 1630167476}, {13, 297710199},  {35, 1576073454}, {51, 1032056838},
    {28, 449228891},  {14, 1876135939}, {43, 1096076033}, {25, 1796984456}, {38, 624796100},  {20, 597136439},
    {8, 1268842230},  {2, 894201199},
};

/* One of the pool's two forms. */
typedef struct {
    size_t bytes;
    bool (*make_section)(void *data, int section); /* False if the section does not end where the next starts. */
    char *mapping, *data;
} pool_form;

typedef struct {
    const pool_form *form;
    atomic_int next_section;
    atomic_bool broken;
} pool_build;

static bb_sentence_mark section_start(int section) {
    if (section == SECTIONS) return (bb_sentence_mark){.offset = BB_TEXT_POOL_BYTES};
    return (bb_sentence_mark){(uint32_t)(section * SECTION_BYTES + SECTION_STARTS[section].lead_bytes),
                              SECTION_STARTS[section].state};
}

static bool write_section(void *data, int section) {
    bb_sentence_mark from = section_start(section);
    bb_sentence_mark next = section_start(section + 1);
    bool whole = bb_write_sentences((char *)data + from.offset, next.offset - from.offset, &from.state);
    return whole && from.state == next.state;
}

static bool mark_section(void *data, int section) {
    bb_sentence_mark *marks = data;
    if (section == 0) marks[0] = section_start(0);
    bb_sentence_mark next = section_start(section + 1);
    bb_sentence_mark reached = bb_mark_sentences(marks, section_start(section), next.offset);
    return reached.offset == next.offset && reached.state == next.state;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pool_form text_form = {.bytes = BB_TEXT_POOL_BYTES, .make_section = write_section};
static pool_form marks_form = {.bytes = MARKS_BYTES, .make_section = mark_section};
static int borrowers;
static bool released;

static void *make_sections(void *argument) {
    pool_build *build = argument;
    for (int section = build->next_section++; section < SECTIONS; section = build->next_section++) {
        bool joins_next = build->form->make_section(build->form->data, section);
        if (!joins_next && section + 1 < SECTIONS) build->broken = true;
    }
    return NULL;
}

/* With room to align the start, and to read past the end. */
static size_t mapped_bytes(const pool_form *form) { return form->bytes + 2 * HUGE_PAGE_BYTES; }

static void free_form(pool_form *form) {
    if (form->mapping) munmap(form->mapping, mapped_bytes(form));
    form->mapping = form->data = NULL;
}

/* Gives the problem, or NULL. */
static const char *build_form(pool_form *form, int threads) {
    char *mapping = mmap(NULL, mapped_bytes(form), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return "not enough memory for TPC-H's text, which takes up to 300 MiB";
    form->mapping = mapping;
    form->data = mapping + (HUGE_PAGE_BYTES - (uintptr_t)mapping % HUGE_PAGE_BYTES);
    (void)madvise(form->data, form->bytes, MADV_HUGEPAGE); /* Fewer faults now, fewer TLB misses later. */

    pool_build build = {.form = form};
    pthread_t helpers[SECTIONS];
    int started = 0, wanted = (threads < SECTIONS ? threads : SECTIONS) - 1;
    while (started < wanted && bb_thread_start(&helpers[started], make_sections, &build) == 0) started++;
    make_sections(&build);
    while (started > 0) pthread_join(helpers[--started], NULL);
    if (!build.broken) return NULL;
    free_form(form);
    return "TPC-H's text failed its own check: this build of benchbox is faulty";
}

static void free_if_unwanted(void) {
    if (!released || borrowers > 0) return;
    free_form(&text_form);
    free_form(&marks_form);
}

const char *bb_text_pool_borrow(bb_text_pool *pool, bool whole_text, int threads) {
    pthread_mutex_lock(&lock);
    pool_form *form = whole_text ? &text_form : &marks_form;
    const char *problem = form->data ? NULL : build_form(form, threads);
    if (!problem) {
        *pool = whole_text ? (bb_text_pool){.text = form->data} : (bb_text_pool){.marks = (void *)form->data};
        borrowers++;
        released = false;
    }
    pthread_mutex_unlock(&lock);
    return problem;
}

void bb_text_pool_return(void) {
    pthread_mutex_lock(&lock);
    borrowers--;
    free_if_unwanted();
    pthread_mutex_unlock(&lock);
}

void bb_text_pool_release(void) {
    pthread_mutex_lock(&lock);
    released = true;
    free_if_unwanted();
    pthread_mutex_unlock(&lock);
}
