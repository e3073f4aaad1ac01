// Intervals as plain text, in veperf's layout.
#include "base/cleanup.h"
#include "base/printable.h"
#include "top/views.h"
#include "top/words.h"

struct table {
    struct view view;
    const struct row_choice *choice;
    bool is_veperf;
    bool explains;
};

// Scripts read veperf's figures, so only the simulated ones carry a mark; and on an engine, it
// gives 0 for 0/0.
static struct cell_text cell_of(const struct table *table, enum task_column column,
                                struct reading reading, bool on_engine)
{
    if (!table->is_veperf || (!reading.reason && reading.source == READING_SIMULATED))
        return column_cell(column, reading, on_engine);
    if (reading.reason && !on_engine)
        return (struct cell_text){"n/a"};
    return column_cell(column, reading_of(reading.reason ? 0 : reading.value, READING_EXACT), true);
}

static void print_headings(const struct table *table)
{
    printf("%-8s", "pid");
    for (size_t i = 0; i < TASK_COLUMN_TOTAL; i++)
        printf("  %*s", column_formats[i].width, column_formats[i].heading);
    puts(table->is_veperf ? "  comm" : "  SOURCE   comm");
}

static void print_row(const struct table *table, const struct task_row *row)
{
    printf("%-8d", row->tid);
    for (size_t i = 0; i < TASK_COLUMN_TOTAL; i++) {
        struct reading reading = row->metrics[i];
        if (table->is_veperf && i == COLUMN_VLLCHIT && row->original_vllchit > 0)
            reading = reading_of(row->original_vllchit, READING_HARDWARE);
        struct cell_text cell = cell_of(table, i, reading, row->source == SOURCE_ENGINE);
        for (int blanks = 2 + MAX_OF(column_formats[i].width - (int)strlen(cell.text), 0); blanks;
             blanks--)
            putchar_unlocked(' ');
        fputs_unlocked(cell.text, stdout);
    }
    if (!table->is_veperf)
        printf("  %-7s", task_source_names[row->source]);
    const char *program = row->owner->program;
    CLEANUP_FREE char *label =
        table->is_veperf ? printable_copy(program) : task_label(row, program);
    printf("  %s%s%s\n", label, row->slow ? "  SLOW: " : "", slow_cause_words[row->slow] ?: "");
}

static bool is_shown(const struct table *table, const struct task_row *row)
{
    return !table->choice->busy_only || !row_is_idle(row);
}

static void print_node(const struct table *table, const struct interval *interval, size_t index)
{
    const struct node *node = &interval->nodes->all.items[index];
    CLEANUP_FREE char *name =
        table->is_veperf ? text_format("VE%u", node->number) : text_copy(node->name);
    printf("-> %s\n", name);
    array_for_each (row, chosen_rows(table->choice, interval))
        if (row->node == index && is_shown(table, row))
            print_row(table, row);
    printf("SUM %s: MOPS=%-8s MFLOPS=%-8s\n", name,
           cell_of(table, COLUMN_MOPS, node->mops, node->is_engine).text,
           cell_of(table, COLUMN_MFLOPS, node->mflops, node->is_engine).text);
}

static void explain(const struct table *table, const struct interval *interval)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list lines = {0};
    array_for_each (row, chosen_rows(table->choice, interval)) {
        for (size_t i = 0; is_shown(table, row) && i < TASK_COLUMN_TOTAL; i++) {
            CLEANUP_FREE char *words = absence_words(row, i);
            if (words)
                name_list_add(
                    &lines, arena_format(&arena, "(%s) %s", task_source_names[row->source], words));
        }
    }
    array_for_each (line, &lines)
        printf("# %s\n", *line);
}

static struct error *show(struct view *view, const struct interval *interval)
{
    const struct table *table = (const struct table *)view;
    print_headings(table);
    for (size_t i = 0; i < interval->nodes->all.count; i++)
        if (interval->nodes->all.items[i].is_shown)
            print_node(table, interval, i);
    if (table->explains)
        explain(table, interval);
    return flush_stdout();
}

struct view *veperf_view(void)
{
    static const struct row_choice all_threads;
    static struct table table = {{.show = show}, &all_threads, .is_veperf = true};
    return &table.view;
}

struct view *table_view(const struct row_choice *choice, bool explains)
{
    static struct table table;
    table = (struct table){{.show = show}, choice, .explains = explains};
    return &table.view;
}
