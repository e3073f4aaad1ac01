#include "collect/generated_notes.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "base/text.h"
#include "catalog/data_file.h"

enum {
    MOST_NOTES = 8 // each of a thousand ranks may have a perf map that is cut short
};

struct search {
    struct generated_notes *notes;
    const struct generated_outcome *outcome;
    const struct ledger_reader *reader;
    bool has_advised;
};

void generated_notes_deinit(struct generated_notes *notes)
{
    array_for_each (note, &notes->all) {
        free(note->message);
        free(note->remedy);
    }
    array_deinit(&notes->all);
}

static void add_note(struct generated_notes *notes, const char *message, const char *remedy)
{
    array_for_each (note, &notes->all)
        if (strcmp(note->message, message) == 0)
            return;
    if (notes->all.count < MOST_NOTES)
        *array_push(&notes->all) =
            (struct generated_note){text_copy(message), remedy ? text_copy(remedy) : NULL};
}

static bool has_loaded(const struct ledger_reader *reader, const char *patterns)
{
    CLEANUP_FREE char *words = text_copy(patterns);
    char *rest = words;
    for (const char *pattern; (pattern = strtok_r(NULL, " ,", &rest));)
        array_for_each (module, &reader->modules)
            if (fnmatch(pattern, path_file_name(module->path), 0) == 0)
                return true;
    return false;
}

static struct error *advise(void *context, const struct data_section *runtime)
{
    struct search *search = context;
    TRY(data_section_check_keys(runtime, (const char *const[]){"modules", "names", "lines", NULL}));
    const char *missing = search->outcome->lacks_names ? "names" : "lines";
    const char *remedy = data_section_text(runtime, missing, NULL);
    if (!remedy || !has_loaded(search->reader, data_section_text(runtime, "modules", "")))
        return NULL;
    CLEANUP_FREE char *message = text_format(
        "generated code has no %s: %s gives them only when it is asked to", missing, runtime->name);
    add_note(search->notes, message, remedy);
    search->has_advised = true;
    return NULL;
}

void generated_notes_add(struct generated_notes *notes, const struct generated_outcome *outcome,
                         const struct ledger_reader *reader)
{
    bool has_problem = false;
    for (size_t i = 0; i < COUNT_OF(outcome->problems); i++) {
        if (outcome->problems[i])
            add_note(notes, outcome->problems[i], NULL);
        has_problem |= outcome->problems[i] != NULL;
    }
    if (has_problem || !(outcome->lacks_names || outcome->lacks_lines))
        return;
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    CLEANUP_FREE char *folder = install_path("share/fathom/data/jit");
    struct search search = {notes, outcome, reader, false};
    struct error *error = data_folder_read(folder, &arena, &files)
                              ?: data_files_parse(&files, &arena, advise, &search);
    if (error)
        add_note(notes, error->message, NULL);
    else if (outcome->lacks_names && !search.has_advised)
        add_note(
            notes, "generated code has no names, and is listed by address",
            "have its compiler write a perf map or a jitdump file, or use GDB's JIT interface");
    error_destroy(error);
}

void generated_notes_write(const struct generated_notes *notes, struct profile_writer *writer)
{
    array_for_each (note, &notes->all)
        profile_add_note(writer, 0, PROFILE_NOTE_WARNING, note->message, note->remedy);
}
