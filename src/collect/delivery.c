#include "collect/delivery.h"

#include "base/cleanup.h"
#include "collect/profile_rows.h"

#define END_UNSEEN "fathom was killed before it saw the program end"

char *delivery_staged_path(const struct job_folder *folder)
{
    return text_format("%s/profile", folder->path);
}

struct profile_writer *delivery_prepare(const struct job_folder *folder)
{
    CLEANUP_FREE char *staged = delivery_staged_path(folder);
    struct profile_writer *writer = NULL;
    error_destroy(profile_writer_create(staged, &writer));
    return writer;
}

struct error *delivery_write(struct collection *collection, const char *path, const char *early)
{
    struct profile_writer *writer;
    TRY(profile_writer_create(path, &writer));
    return profile_rows_write(collection, writer, early);
}

static struct error *write_in_place(struct collection *collection, const struct output *output,
                                    char **path)
{
    CLEANUP_FREE char *draft = NULL;
    TRY(output_create_draft(output, &draft));
    return output_publish(output, draft, delivery_write(collection, draft, END_UNSEEN), path);
}

struct error *delivery_complete(struct collection *collection, struct profile_writer *writer,
                                const struct output *output, char **path)
{
    CLEANUP_FREE char *staged = delivery_staged_path(collection->folder);
    struct error *error = writer ? profile_rows_write(collection, writer, END_UNSEEN)
                                 : delivery_write(collection, staged, END_UNSEEN);
    if (error && output_is_file(output)) {
        error_destroy(error);
        return write_in_place(collection, output, path);
    }
    return error ?: delivery_pass_on(collection->folder, output, path);
}

struct error *delivery_pass_on(const struct job_folder *folder, const struct output *output,
                               char **path)
{
    CLEANUP_FREE char *staged = delivery_staged_path(folder);
    if (output->kind != OUTPUT_NONE)
        return output_copy(output, staged, path);
    *path = TAKE(staged);
    return NULL;
}

struct error *delivery_snapshot(struct collection *collection, const char *path)
{
    return delivery_write(collection, path, END_UNSEEN);
}
