// The frames are read from the process's memory, which needs the right to trace it. The thread goes
// on meanwhile, so what is read may mix two moments; it counts only if two readings in a row name
// the same function. A job under `fathom run` needs no right, since its ledger has its last
// sample's line.
#include "top/watch/script_lines.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "base/python_paths.h"
#include "loader/python_file.h"
#include "top/watch/procfs.h"

enum {
    MOST_READINGS = 6
};

static void find_interpreter(struct watched_script *script, const struct mappings *mappings,
                             pid_t pid)
{
    script->mappings_round = mappings->round;
    array_for_each (mapping, &mappings->all) {
        if (!mapping->line.executable || !python_path_is_interpreter(mapping->line.path))
            continue;
        CLEANUP_CLOSE int located = process_maps_locate(pid, &mapping->line);
        CLEANUP_FREE char *path = text_format("/proc/self/fd/%d", located);
        CLEANUP_FREE char *own_file = install_path("share/fathom/data");
        CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        python_file_examine(&script->python, fd, mapping->line.start, mapping->line.file_offset,
                            own_file);
    }
}

static bool read_from_memory(const struct python_interpreter *python, const struct task_row *row,
                             struct python_line *line)
{
    CLEANUP_CLOSE int fd = proc_open(row->pid, row->tid, "mem");
    CLEANUP_FREE struct python_remote *remote = NULL;
    struct python_line before = {0};
    uint64_t state = 0;
    pid_t tid = procfs_inner_id(row->tid);
    for (int i = 0; fd >= 0 && i < MOST_READINGS && (state || !i); i++) {
        python_own_line(python_remote_stack(&remote, python, fd, tid, &state), line);
        if (line->line && before.line && line->first_line == before.first_line &&
            strcmp(line->file, before.file) == 0)
            return true;
        before = *line;
    }
    return false;
}

void script_lines_fill(struct watched_script *script, const struct mappings *mappings,
                       const struct live_ledger *ledger, struct task_row *row, struct arena *texts)
{
    if (ledger)
        script->python = *live_ledger_python(ledger);
    else if (script->python.support == PYTHON_ABSENT && script->mappings_round != mappings->round)
        find_interpreter(script, mappings, row->pid);
    struct python_line line = {0};
    if (!python_is_readable(&script->python) ||
        !(read_from_memory(&script->python, row, &line) ||
          (ledger && !row_is_idle(row) && live_ledger_script_line(ledger, row->tid, &line))))
        return;
    row->script = (struct script_place){
        .function = arena_keep(texts, text_copy(line.function)),
        .file = arena_keep(texts, text_copy(line.file)),
        .line = line.line,
    };
}
