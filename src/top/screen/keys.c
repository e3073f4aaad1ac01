// The full-screen view: which rows it has, and what its keys do.
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <term.h>

#include "base/cleanup.h"
#include "top/screen/screen.h"
#include "top/words.h"

enum {
    KEY_ESCAPE = 27,
    KEY_DELETE_BACK = 127,
    KEY_CONTROL_L = 12,
    ESCAPE_WAIT_MS = 50,
};

static bool passes_filter(const struct screen *screen, const struct task_row *row)
{
    if (screen->choice->busy_only && row_is_idle(row))
        return false;
    if (!*screen->filter)
        return true;
    CLEANUP_FREE char *label = task_label(row, row->owner->command);
    CLEANUP_FREE char *words =
        text_format("%d %d %s %s %s %s%s %s", row->pid, row->tid, row->owner->user,
                    row->owner->slurm_job ?: "", task_source_names[row->source],
                    row->slow ? "slow: " : "", slow_cause_words[row->slow] ?: "", label);
    return strcasestr(words, screen->filter);
}

// Figures go from the largest down, and what is absent stays last in either direction.
static int compare_rows(const void *first, const void *second, void *context)
{
    const struct task_row *a = *(const struct task_row *const *)first;
    const struct task_row *b = *(const struct task_row *const *)second;
    const struct screen *screen = context;
    int order = 0, direction = screen->is_reversed ? -1 : 1;
    if (screen->sort == SORT_BY_COMMAND) {
        order = direction * COMPARE(strcmp(a->owner->command, b->owner->command), 0);
    } else if (screen->sort != SORT_BY_ID) {
        const struct reading *x = &a->metrics[screen->sort], *y = &b->metrics[screen->sort];
        order = COMPARE(!y->reason, !x->reason) ?: direction * COMPARE(y->value, x->value) ?:
                COMPARE(row_cpu_seconds(b), row_cpu_seconds(a));
    }
    return order ?: direction * COMPARE(a->tid, b->tid);
}

static void list_rows(struct screen *screen)
{
    screen->rows.count = 0;
    if (!screen->interval)
        return;
    array_for_each (row, chosen_rows(screen->choice, screen->interval))
        if (passes_filter(screen, row))
            *array_push(&screen->rows) = row;
    if (screen->rows.count)
        qsort_r(screen->rows.items, screen->rows.count, sizeof(struct task_row *), compare_rows,
                screen);
    bool is_found = false;
    for (size_t i = 0; i < screen->rows.count && !is_found; i++)
        if ((is_found = task_row_key(screen->rows.items[i]) == screen->selected_key))
            screen->selected = i;
    if (!is_found && screen->page == PAGE_DETAILS)
        screen->page = PAGE_TASKS;
    screen->selected = MIN_OF(screen->selected, MAX_OF(screen->rows.count, 1) - 1);
}

static void move_selection(struct screen *screen, long steps)
{
    if (!screen->rows.count)
        return;
    long line = MIN_OF((long)screen->selected + steps, (long)screen->rows.count - 1);
    screen->selected = (size_t)MAX_OF(line, 0);
    screen->selected_key = task_row_key(screen->rows.items[screen->selected]);
}

static void sort_by(struct screen *screen, int sort, bool is_reversed)
{
    int choices = SORT_BY_COMMAND - SORT_BY_ID + 1;
    screen->sort = (sort - SORT_BY_ID + choices) % choices + SORT_BY_ID;
    screen->is_reversed = is_reversed;
    screen->selected = screen->selected_key = 0;
}

static void type_filter(struct screen *screen, int key)
{
    size_t length = strlen(screen->filter);
    if (key == KEY_BACKSPACE || key == KEY_DELETE_BACK || key == '\b') {
        // A whole character of UTF-8 goes.
        while (length && (screen->filter[--length] & 0xc0) == 0x80)
            ;
    } else if (key == KEY_ESCAPE) {
        length = 0;
    } else if (key >= ' ' && key <= UINT8_MAX && length < LONGEST_FILTER) {
        screen->filter[length++] = (char)key;
    }
    screen->filter[length] = '\0';
    screen->is_typing = key != KEY_ESCAPE && key != '\n' && key != KEY_ENTER;
}

static bool is_any(int key, const char *letters, int special)
{
    return key == special || (key > 0 && key <= UINT8_MAX && strchr(letters, key));
}

static void take_movement(struct screen *screen, int key)
{
    const struct {
        const char *letters;
        int special;
        long steps;
    } moves[] = {
        {"k", KEY_UP, -1},
        {"j", KEY_DOWN, 1},
        {"", KEY_PPAGE, -(long)screen->lines_for_rows},
        {" ", KEY_NPAGE, (long)screen->lines_for_rows},
        {"g", KEY_HOME, INT32_MIN},
        {"G", KEY_END, INT32_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (is_any(key, moves[i].letters, moves[i].special))
            move_selection(screen, moves[i].steps);
}

static void take_command(struct screen *screen, int key)
{
    if (is_any(key, "?h", KEY_F(1))) {
        screen->page = PAGE_HELP;
    } else if (is_any(key, "w\n", KEY_ENTER)) {
        move_selection(screen, 0);
        screen->page = screen->rows.count ? PAGE_DETAILS : PAGE_TASKS;
    } else if (is_any(key, "/", KEY_F(4))) {
        screen->is_typing = true;
    } else if (key == KEY_ESCAPE) {
        screen->filter[0] = '\0';
    } else if (is_any(key, "<,", KEY_LEFT)) {
        sort_by(screen, screen->sort - 1, false);
    } else if (is_any(key, ">.", KEY_RIGHT)) {
        sort_by(screen, screen->sort + 1, false);
    } else if (is_any(key, "rI", 0)) {
        sort_by(screen, screen->sort, !screen->is_reversed);
    } else if (is_any(key, "tH", KEY_F(5))) {
        screen->choice->by_process ^= true;
    } else if (key == 'i') {
        screen->choice->busy_only ^= true;
    } else {
        take_movement(screen, key);
    }
}

static bool take_keys(struct view *view)
{
    struct screen *screen = (struct screen *)view;
    for (int key; (key = getch()) != ERR; list_rows(screen)) {
        if (key == KEY_RESIZE || key == KEY_CONTROL_L)
            clearok(stdscr, true);
        else if (screen->is_typing)
            type_filter(screen, key);
        else if (screen->page != PAGE_TASKS)
            screen->page = PAGE_TASKS;
        else if (is_any(key, "q", KEY_F(10)))
            return false;
        else
            take_command(screen, key);
    }
    screen_draw(screen);
    return true;
}

static struct error *show(struct view *view, const struct interval *interval)
{
    struct screen *screen = (struct screen *)view;
    screen->interval = interval;
    list_rows(screen);
    screen_draw(screen);
    return NULL;
}

static struct error *close_screen(struct view *view)
{
    endwin();
    array_deinit(&((struct screen *)view)->rows);
    free(view);
    return NULL;
}

static bool can_address_cursor(void)
{
    if (setupterm(NULL, STDOUT_FILENO, &(int){0}) != OK)
        return false;
    bool can = tigetstr("cup");
    del_curterm(cur_term);
    return can;
}

struct view *screen_view(struct row_choice *choice, uint64_t delay_ns)
{
    // Numbers keep their points.
    (void)setlocale(LC_CTYPE, "");
    if (!can_address_cursor() || !newterm(NULL, stdout, stdin))
        return NULL;
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_WAIT_MS);
    curs_set(0);
    const char *no_color = getenv("NO_COLOR");
    if (!(no_color && *no_color) && start_color() == OK && use_default_colors() == OK)
        init_pair(SLOW_COLORS, COLOR_RED, -1);
    struct screen *screen = memory_zeroed(1, sizeof *screen);
    *screen = (struct screen){
        .view = {.show = show, .listen = take_keys, .close = close_screen, .shows_notices = true},
        .choice = choice,
        .delay_ns = delay_ns,
        .is_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
        .sort = COLUMN_MFLOPS,
    };
    screen_draw(screen);
    return &screen->view;
}
