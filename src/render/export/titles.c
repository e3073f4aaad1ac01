#include "render/export/titles.h"

char *process_title(const struct profile *profile, profile_id process)
{
    const struct profile_process *row = &profile->processes.items[process];
    return row->has_rank ? text_format("rank %d", row->rank)
                         : text_format("%s (pid %d)", basename(row->program ?: ""), row->pid);
}

char *thread_title(const struct profile *profile, profile_id thread)
{
    const struct profile_thread *row = &profile->threads.items[thread];
    return row->tid == profile->processes.items[row->process].pid
               ? text_copy("main thread")
               : text_format("thread %d", row->tid);
}

char *line_title(const struct profile *profile, profile_id file, unsigned line)
{
    return file ? text_format("%s:%u", basename(profile->files.items[file].path), line) : NULL;
}
