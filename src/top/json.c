// Intervals as lines of JSON. Building a tree for a thousand tasks would cost more than watching
// them, so only their texts go through the library.
#include <time.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "render/values.h"
#include "top/views.h"

struct json_lines {
    struct view view;
    const struct row_choice *choice;
    struct map quoted_reasons; // by address, within one interval
    struct arena arena;
};

static void put(const char *text)
{
    fputs_unlocked(text, stdout);
}

static char *quote(const char *text)
{
    CLEANUP(value_cleanup) json_t *value = value_text(text);
    return memory_checked(json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII));
}

static void put_key(const char *before, const char *key)
{
    put(before), put("\""), put(key), put("\": ");
}

static void put_text(const char *key, const char *text)
{
    CLEANUP_FREE char *quoted = text ? quote(text) : NULL;
    put_key(", ", key);
    put(quoted ?: "null");
}

static void put_reason(struct json_lines *lines, const char *key, const char *reason)
{
    uint64_t *quoted = map_insert(&lines->quoted_reasons, (uintptr_t)reason, NULL);
    if (!*quoted)
        *quoted = (uintptr_t)arena_keep(&lines->arena, quote(reason));
    put_key(", ", key);
    put((const char *)(uintptr_t)*quoted);
}

static void put_reading(struct json_lines *lines, struct reading reading)
{
    if (reading.reason) {
        put("{\"value\": null");
        put_reason(lines, "reason", reading.reason);
        if (reading.remedy)
            put_reason(lines, "remedy", reading.remedy);
    } else {
        if (reading.value == 0)
            put("{\"value\": 0");
        else
            printf("{\"value\": %.15g", (double)reading.value);
        put(", \"source\": \""), put(reading_source_name(reading.source)), put("\"");
        put(reading.estimate ? ", \"estimate\": true" : "");
        put(reading.partial ? ", \"partial\": true" : "");
    }
    put("}");
}

static void put_task(struct json_lines *lines, const struct task_row *row, const struct node *node)
{
    printf("{\"pid\": %d, \"tid\": %d, \"threads\": %u, \"node\": \"%s\", \"source\": \"%s\"",
           row->pid, row->tid, row->threads, node->name, task_source_names[row->source]);
    put_text("comm", row->comm);
    put_text("command", row->owner->command);
    put_text("user", row->owner->user);
    put_text("slurm_job", row->owner->slurm_job);
    put_text("region", row->region);
    put_text("function", row->functions[0].name);
    put_text("script_function", row->script.function);
    put_text("script_file", row->script.file);
    put_key(", ", "script_line");
    if (row->script.file)
        printf("%u", row->script.line);
    else
        put("null");
    put_text("slow", slow_cause_names[row->slow]);
    for (size_t i = 0; i < TASK_COLUMN_TOTAL; i++) {
        put_key(i ? ", " : ", \"metrics\": {", column_formats[i].name);
        put_reading(lines, row->metrics[i]);
    }
    put("}, \"counts\": {");
    for (size_t i = 0, written = 0; i < TASK_COUNT_TOTAL; i++) {
        if (row->counts[i].reason)
            continue;
        put_key(written++ ? ", " : "", task_count_names[i]);
        put_reading(lines, row->counts[i]);
    }
    put("}}");
}

static void put_nodes(struct json_lines *lines, const struct nodes *nodes)
{
    const char *separator = "";
    array_for_each (node, &nodes->all) {
        if (!node->is_shown)
            continue;
        printf("%s{\"node\": \"%s\", \"mops\": ", separator, node->name);
        put_reading(lines, node->mops);
        put_key(", ", "mflops");
        put_reading(lines, node->mflops);
        put("}");
        separator = ", ";
    }
}

static struct error *show(struct view *view, const struct interval *interval)
{
    struct json_lines *lines = (struct json_lines *)view;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("{\"time_unix\": %jd.%03ld, \"seconds\": %.6f, \"tasks\": [", (intmax_t)now.tv_sec,
           now.tv_nsec / 1000000, seconds_from_ns(interval->end_ns - interval->start_ns));
    const char *separator = "";
    array_for_each (row, chosen_rows(lines->choice, interval)) {
        if (lines->choice->busy_only && row_is_idle(row))
            continue;
        put(separator);
        put_task(lines, row, &interval->nodes->all.items[row->node]);
        separator = ", ";
    }
    put("], \"nodes\": [");
    put_nodes(lines, interval->nodes);
    put("], \"notices\": ");
    CLEANUP(value_cleanup) json_t *notices = value_texts(&interval->notices);
    json_dumpf(notices, stdout, JSON_ENSURE_ASCII);
    put("}\n");
    map_deinit(&lines->quoted_reasons);
    arena_deinit(&lines->arena);
    return flush_stdout();
}

struct view *json_view(const struct row_choice *choice)
{
    static struct json_lines lines;
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    lines = (struct json_lines){{.show = show}, .choice = choice};
    return &lines.view;
}
