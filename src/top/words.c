#include "top/words.h"

#include "base/cleanup.h"
#include "base/printable.h"
#include "base/text.h"

struct cell_text column_cell(enum task_column column, struct reading reading, bool on_engine)
{
    const struct column_format *format = &column_formats[column];
    struct cell_text cell = {"-"};
    // A CPU's vectors are short.
    int decimals = column == COLUMN_AVGVL && !on_engine ? 1 : format->decimals;
    if (!reading.reason)
        snprintf(cell.text, sizeof cell.text, "%s%.*f%s%s",
                 reading.estimate || reading.source == READING_SAMPLED ? "~" : "", decimals,
                 (double)reading.value, format->unit, reading.partial ? "+" : "");
    return cell;
}

char *script_place_words(const struct task_row *row)
{
    const struct script_place *place = &row->script;
    return place->file ? text_format("%s (%s:%u)", place->function, path_file_name(place->file),
                                     place->line)
                       : NULL;
}

char *task_label(const struct task_row *row, const char *command)
{
    // The kernel cuts the name that it takes from the program's.
    bool has_own_name = !starts_with(basename(row->owner->program), row->comm);
    CLEANUP_FREE char *script = script_place_words(row);
    const char *function = script ?: row->functions[0].name;
    CLEANUP_FREE char *label = text_format(
        "%s%s%s%s%s%s%s%s%s", command, has_own_name ? " {" : "", has_own_name ? row->comm : "",
        has_own_name ? "}" : "", row->region ? " [" : "", row->region ?: "", row->region ? "]" : "",
        function ? " in " : "", function ?: "");
    return printable_copy(label);
}

char *absence_words(const struct task_row *row, enum task_column column)
{
    struct reading absent = row->metrics[column];
    CLEANUP(name_list_deinit) name_list headings = {0};
    for (size_t i = 0; absent.reason && i < TASK_COLUMN_TOTAL; i++) {
        if (row->metrics[i].reason != absent.reason || row->metrics[i].remedy != absent.remedy)
            continue;
        if (i < column)
            return NULL;
        *array_push(&headings) = column_formats[i].heading;
    }
    if (!headings.count)
        return NULL;
    CLEANUP(arena_deinit) struct arena arena = {0};
    return printable_copy(arena_format(&arena, "%s: %s%s%s",
                                       name_list_join(&headings, ", ", &arena), absent.reason,
                                       absent.remedy ? "; " : "", absent.remedy ?: ""));
}
