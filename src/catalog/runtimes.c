#include "catalog/runtimes.h"

#include "base/cleanup.h"
#include "base/install.h"
#include "catalog/data_file.h"

static const char blanks[] = " \t";

// Two adapters try every library whose name is like an MPI's, which the user's own may be. A BLAS
// is no runtime: what it does is work, and its callers make no operations.
static bool names_libraries(const char *adapter)
{
    return strcmp(adapter, "mpi-custom") != 0 && strcmp(adapter, "mpi-unknown") != 0 &&
           strcmp(adapter, "openblas") != 0;
}

struct error *runtime_libraries_read(struct arena *arena, name_list *patterns)
{
    CLEANUP_FREE char *path = install_path("share/fathom/data/runtimes.txt");
    char *text = NULL;
    TRY(data_text_read(path, arena, &text));
    for (char *line; (line = data_next_line(&text));) {
        line[strcspn(line, "#")] = '\0';
        char *rest = NULL;
        const char *adapter = strtok_r(line, blanks, &rest);
        if (!adapter || !names_libraries(adapter) || !strtok_r(NULL, blanks, &rest))
            continue;
        for (const char *prefix; (prefix = strtok_r(NULL, blanks, &rest));)
            *array_push(patterns) = arena_format(arena, "%s*", prefix);
    }
    return NULL;
}
