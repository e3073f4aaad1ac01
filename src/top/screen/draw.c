// Draws the full-screen view.
#include <curses.h>
#include <math.h>
#include <wchar.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/printable.h"
#include "top/screen/screen.h"
#include "top/words.h"

enum {
    ID_WIDTH = 7,
    SOURCE_WIDTH = 7,
    USER_WIDTH = 8,
    NODE_WIDTH = 5,
    SHORTEST_HISTORY = 8,
    LEAST_COMMAND_WIDTH = 22,
    WIDE_SCREEN = 120,
};

// Which columns there is room for.
struct layout {
    bool has[TASK_COLUMN_TOTAL];
    bool has_user;
    bool has_node;
    int history;
};

static const char help[] =
    "Keys\n"
    "  Up Down PgUp PgDn Home End   select a task\n"
    "  Enter, w    all about it, and why a column has a dash\n"
    "  < >         sort by the column to the left or right    r  reverse the order\n"
    "  /           filter by id, user, job, source, command or 'slow'; Esc clears\n"
    "  t           threads or processes      i  hide idle tasks      q  quit\n"
    "Columns (rates are per user second; ~ is an estimate, + lacks a part)\n"
    "  USRSEC      user time so far          EFFTIME     user over elapsed time\n"
    "  MOPS        million operations        MFLOPS      million FLOPs\n"
    "  AVGVL       mean vector length        VOPRAT      operations in vectors\n"
    "  VTIMERATIO  user time in vector code  L1CMISS     time in level 1 misses\n"
    "  PORTCONF    time in port conflicts    VLLCHIT     last-level cache hits\n"
    "  HISTORY     FLOPs of each interval, or EFFTIME where they are not known\n"
    "  COMMAND     with {thread name}, [region] and the hottest function\n"
    "Sources\n"
    "  ve          a vector engine's registers\n"
    "  ledger      exact counts of a job under fathom run\n"
    "  pmu         the CPU's counters\n"
    "  sampled     the code at sampled addresses\n"
    "  kernel      times alone\n";

// Takes printable text. It stops at the screen's edge unless it `wraps`.
static void put_text(const char *text, bool wraps)
{
    for (size_t length; *text; text += length) {
        wchar_t character = 0;
        length = mbrtowc(&character, text, strlen(text), &(mbstate_t){0});
        int width = (ssize_t)length > 0 ? wcwidth(character) : -1;
        if (!wraps && getcurx(stdscr) + (width < 0 ? 4 : width) >= COLS)
            return;
        if (width >= 0)
            addnstr(text, (int)length);
        else
            printw("\\x%02x", (unsigned char)*text), length = 1;
    }
}

static PRINTF_LIKE(1) void put(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP_FREE char *text = text_format_list(format, arguments);
    va_end(arguments);
    put_text(text, false);
}

// For the first bytes of a name, which is harmless afterwards.
static void put_name(const char *name, int width)
{
    int end = getcurx(stdscr) + width + 1;
    CLEANUP_FREE char *shown = printable_copy(name);
    put("%.*s", width, shown);
    while (getcurx(stdscr) < MIN_OF(end, COLS - 1))
        addch(' ');
}

static int width_of(enum task_column column)
{
    return column == COLUMN_VOPRAT ? column_formats[column].width - 1
                                   : column_formats[column].width;
}

static bool any_has(const struct screen *screen, enum task_column column)
{
    array_for_each (row, &screen->rows)
        if (!(*row)->metrics[column].reason)
            return true;
    return false;
}

static bool take_room(int *room, int width)
{
    bool fits = *room > width;
    *room -= fits ? width + 1 : 0;
    return fits;
}

// A narrow screen keeps the column that is sorted by, then those that matter most and have figures.
static struct layout lay_out(const struct screen *screen)
{
    static const enum task_column by_worth[TASK_COLUMN_TOTAL] = {
        COLUMN_MFLOPS, COLUMN_EFFTIME, COLUMN_VOPRAT,  COLUMN_AVGVL,   COLUMN_VTIMERATIO,
        COLUMN_MOPS,   COLUMN_USRSEC,  COLUMN_L1CMISS, COLUMN_VLLCHIT, COLUMN_PORTCONF};
    struct layout layout = {.history = SHORTEST_HISTORY};
    int room = COLS - ID_WIDTH - SOURCE_WIDTH - SHORTEST_HISTORY - 3 -
               LEAST_COMMAND_WIDTH * (COLS >= WIDE_SCREEN ? 2 : 1);
    if (screen->sort != SORT_BY_ID && screen->sort != SORT_BY_COMMAND) {
        layout.has[screen->sort] = true;
        room -= width_of(screen->sort) + 1;
    }
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < TASK_COLUMN_TOTAL; i++)
            if (!layout.has[by_worth[i]] && (pass || any_has(screen, by_worth[i])))
                layout.has[by_worth[i]] = take_room(&room, width_of(by_worth[i]));
        layout.has_user = layout.has_user || (geteuid() == 0 && take_room(&room, USER_WIDTH));
        layout.has_node = layout.has_node ||
                          (screen->interval->nodes->all.count > 1 && take_room(&room, NODE_WIDTH));
    }
    layout.history = MIN_OF(layout.history + MAX_OF(room, 0) / 2, HISTORY_LENGTH);
    return layout;
}

static void draw_history(const struct screen *screen, const struct task_history *history,
                         int length)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    const float *values = history->mflops;
    float top = 0;
    for (int i = HISTORY_LENGTH - length; i < HISTORY_LENGTH; i++)
        top = fmaxf(top, values[i]);
    if (top < 1) {
        values = history->efftime;
        top = 1;
        for (int i = HISTORY_LENGTH - length; i < HISTORY_LENGTH; i++)
            top = fmaxf(top, values[i]);
    }
    for (int i = HISTORY_LENGTH - length; i < HISTORY_LENGTH; i++)
        put_text(isnan(values[i])
                     ? " "
                     : (screen->is_unicode ? blocks : letters)[lroundf(7 * values[i] / top)],
                 false);
}

static void draw_heading(const struct screen *screen, int sort, int width, const char *heading)
{
    attrset(screen->sort == sort ? A_BOLD | A_UNDERLINE : A_REVERSE);
    put("%*s", width, heading);
    attrset(A_REVERSE);
    put(" ");
}

static void draw_headings(const struct screen *screen, const struct layout *layout, int line)
{
    mvhline(line, 0, ' ' | A_REVERSE, COLS);
    draw_heading(screen, SORT_BY_ID, ID_WIDTH, screen->choice->by_process ? "PID" : "TID");
    put("%s%s", layout->has_user ? "USER     " : "", layout->has_node ? "NODE  " : "");
    for (int i = 0; i < TASK_COLUMN_TOTAL; i++)
        if (layout->has[i])
            draw_heading(screen, i, width_of(i), column_formats[i].heading);
    put("%-*s %-*s ", SOURCE_WIDTH, "SOURCE", layout->history, "HISTORY");
    draw_heading(screen, SORT_BY_COMMAND, 0, "COMMAND");
}

static void draw_row(const struct screen *screen, const struct layout *layout, size_t index,
                     int line)
{
    const struct task_row *row = screen->rows.items[index];
    attr_t look = (index == screen->selected ? A_REVERSE : 0) | (row_is_idle(row) ? A_DIM : 0) |
                  (row->slow ? A_BOLD | COLOR_PAIR(SLOW_COLORS) : 0);
    mvhline(line, 0, ' ' | look, COLS);
    attrset(look);
    put("%*d ", ID_WIDTH, row->tid);
    if (layout->has_user)
        put_name(row->owner->user, USER_WIDTH);
    if (layout->has_node)
        put_name(screen->interval->nodes->all.items[row->node].name, NODE_WIDTH);
    for (int i = 0; i < TASK_COLUMN_TOTAL; i++)
        if (layout->has[i])
            put("%*s ", width_of(i),
                column_cell(i, row->metrics[i], row->source == SOURCE_ENGINE).text);
    put_name(task_source_names[row->source], SOURCE_WIDTH);
    draw_history(screen, row->history, layout->history);
    if (row->slow)
        put(" SLOW (%s)", slow_cause_words[row->slow]);
    CLEANUP_FREE char *label = task_label(row, basename(row->owner->program));
    put(" %s", label);
}

// Returns the next line that is free.
static int draw_summary(const struct screen *screen)
{
    const struct interval *interval = screen->interval;
    const task_row_list *rows = chosen_rows(screen->choice, interval);
    size_t busy = 0, slow = 0;
    array_for_each (row, rows)
        busy += !row_is_idle(row), slow += row->slow != NOT_SLOW;
    put("%s: %zu, %zu busy, %zu slow", screen->choice->by_process ? "Processes" : "Threads",
        rows->count, busy, slow);
    int line = 1;
    attrset(A_NORMAL);
    move(line, 0);
    array_for_each (node, &interval->nodes->all) {
        CLEANUP_FREE char *sum = text_format("%s: MOPS=%s MFLOPS=%s   ", node->name,
                                             column_cell(COLUMN_MOPS, node->mops, false).text,
                                             column_cell(COLUMN_MFLOPS, node->mflops, false).text);
        if (!node->is_shown || line > LINES / 4 + 1)
            continue;
        if (getcurx(stdscr) && getcurx(stdscr) + (int)strlen(sum) > COLS)
            move(++line, 0);
        put_text(sum, false);
    }
    array_for_each (notice, &interval->notices) {
        move(line + 1, 0);
        put_text(*notice, true);
        line = getcury(stdscr);
    }
    return line + 1;
}

static void draw_tasks(struct screen *screen)
{
    int line = draw_summary(screen);
    struct layout layout = lay_out(screen);
    if (line < LINES)
        draw_headings(screen, &layout, line++);
    size_t lines = screen->lines_for_rows = (size_t)MAX_OF(LINES - 1 - line, 0);
    size_t first = MIN_OF(screen->first_shown, screen->selected);
    first = MAX_OF(first + lines, screen->selected + 1) - lines;
    first = screen->first_shown = MIN_OF(first + lines, MAX_OF(screen->rows.count, lines)) - lines;
    for (size_t i = first; i < MIN_OF(first + lines, screen->rows.count); i++)
        draw_row(screen, &layout, i, line++);
}

static void draw_fact(const char *title, const char *text)
{
    if (!text)
        return;
    CLEANUP_FREE char *shown = printable_copy(text);
    printw("\n%-11s", title);
    put_text(shown, true);
}

static void draw_details(const struct screen *screen, const struct task_row *row)
{
    put("Task %d of process %d on %s", row->tid, row->pid,
        screen->interval->nodes->all.items[row->node].name);
    attrset(A_NORMAL);
    draw_fact("Name", row->comm);
    draw_fact("User", row->owner->user);
    draw_fact("Slurm job", row->owner->slurm_job);
    draw_fact("Source", task_source_names[row->source]);
    draw_fact("Region", row->region);
    draw_fact("Function", row->functions[0].name);
    CLEANUP_FREE char *script = script_place_words(row);
    draw_fact("Script", script);
    draw_fact("Slow", slow_cause_words[row->slow]);
    for (int i = 0; i < TASK_COLUMN_TOTAL; i++) {
        struct reading reading = row->metrics[i];
        if (!reading.reason)
            printw("\n%-11s%s (%s)", column_formats[i].heading,
                   column_cell(i, reading, row->source == SOURCE_ENGINE).text,
                   reading_source_name(reading.source));
    }
    for (int i = 0; i < TASK_COLUMN_TOTAL; i++) {
        CLEANUP_FREE char *words = absence_words(row, i);
        draw_fact("Absent", words);
    }
    draw_fact("Command", row->owner->command);
}

static void draw_footer(const struct screen *screen)
{
    CLEANUP_FREE char *filter = printable_copy(screen->filter);
    const char *sort = screen->sort == SORT_BY_ID ? "id" : "command";
    if (screen->sort != SORT_BY_ID && screen->sort != SORT_BY_COMMAND)
        sort = column_formats[screen->sort].heading;
    mvhline(LINES - 1, 0, ' ' | A_REVERSE, COLS);
    attrset(A_REVERSE);
    if (screen->page != PAGE_TASKS) {
        put("Press any key");
        return;
    }
    if (screen->is_typing || *filter)
        put("Filter: %s%s  ", filter, screen->is_typing ? "_" : "");
    put("? help  q quit  <> sort: %s%s  / filter  t threads  w why", sort,
        screen->is_reversed ? ", reversed" : "");
}

void screen_draw(struct screen *screen)
{
    erase();
    attrset(screen->page == PAGE_HELP ? A_NORMAL : A_BOLD);
    if (screen->page == PAGE_HELP)
        addstr(help);
    else if (screen->page == PAGE_DETAILS)
        draw_details(screen, screen->rows.items[screen->selected]);
    else if (screen->interval)
        draw_tasks(screen);
    else
        put("Measuring for %g s...", seconds_from_ns(screen->delay_ns));
    draw_footer(screen);
    refresh();
}
