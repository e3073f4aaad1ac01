#include "collect/gpus.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "catalog/data_file.h"

struct search {
    const struct collection *collection;
    struct profile_writer *writer;
};

static bool has_loaded(const struct collection *collection, const char *patterns)
{
    CLEANUP_FREE char *words = text_copy(patterns);
    char *rest = words;
    for (const char *pattern; (pattern = strtok_r(NULL, " ,", &rest));)
        array_for_each (module, &collection->modules)
            if (fnmatch(pattern, basename(module_path(*module)), 0) == 0)
                return true;
    return false;
}

static struct error *note_runtime(void *context, const struct data_section *runtime)
{
    const struct search *search = context;
    TRY(data_section_check_keys(runtime, (const char *const[]){"libraries", NULL}));
    if (!has_loaded(search->collection, data_section_text(runtime, "libraries", "")))
        return NULL;
    CLEANUP_FREE char *message = text_format(
        "GPU work is not counted: %s is loaded, and all figures are the CPU's", runtime->name);
    profile_add_note(search->writer, 0, PROFILE_NOTE_WARNING, message, NULL);
    return NULL;
}

void gpus_add_notes(const struct collection *collection, struct profile_writer *writer)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    CLEANUP_FREE char *folder = install_path("share/fathom/data/gpus");
    struct search search = {collection, writer};
    struct error *error = data_folder_read(folder, &arena, &files)
                              ?: data_files_parse(&files, &arena, note_runtime, &search);
    if (error)
        profile_add_note(writer, 0, PROFILE_NOTE_WARNING, error->message, NULL);
    error_destroy(error);
}
