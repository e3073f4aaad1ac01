#include "render/otf2/otf2.h"

#include "render/otf2/archive.h"

enum {
    BYTES_PER_MEMBER = 10 // the most that a rank takes in a group, which must fit in one chunk
};

static OTF2_ErrorCode keep_error(void *context, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    struct archive *archive = context;
    if (!archive->error && code != OTF2_WARNING && code != OTF2_DEPRECATED)
        archive->error = error_create("%s", OTF2_Error_GetDescription(code));
    return code;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_last)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_last;
    return OTF2_FLUSH;
}

// After a failure the archive is left open: closing would write more, and fail again.
static struct error *write_archive(struct archive *archive, const char *folder, const char *name)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    TRY(layout_build(archive));
    archive->files = OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                       OTF2_CHUNK_SIZE_MIN + BYTES_PER_MEMBER * archive->rank_count,
                                       OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive->files, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive->files);
    OTF2_Archive_SetCreator(archive->files, "fathom " FATHOM_VERSION);
    TRY(archive_check(archive));
    TRY(events_write(archive));
    definitions_write(archive);
    TRY(archive_check(archive));
    OTF2_Archive_Close(archive->files);
    return archive_check(archive);
}

struct error *render_otf2(const struct trace *trace, const char *folder, const char *name)
{
    struct archive archive = {trace, .start_ns = trace->start_ns, .end_ns = trace->end_ns};
    OTF2_Error_RegisterCallback(keep_error, &archive);
    struct error *error = write_archive(&archive, folder, name);
    OTF2_Error_RegisterCallback(NULL, NULL);
    error_destroy(archive.error);
    map_deinit(&archive.places);
    rates_deinit(&archive.rates);
    array_deinit(&archive.location_groups);
    array_deinit(&archive.locations);
    arena_deinit(&archive.arena);
    return error;
}
