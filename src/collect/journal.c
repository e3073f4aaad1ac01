#include "collect/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"

// Change these with the layout of an entry.
enum {
    ENTRY_JOB = 0x4a4f4212,
    ENTRY_IMAGES = 0x494d4702,
};

// Writing and reading are one description: a transfer copies a value to the file or from it.
struct stream {
    FILE *file;
    bool writing;
    bool failed;
    uint64_t left; // bytes not yet read, which bounds every length
};

static void transfer_bytes(struct stream *stream, void *bytes, size_t size)
{
    if (stream->failed || !size)
        return;
    stream->failed = (stream->writing ? fwrite(bytes, size, 1, stream->file)
                                      : fread(bytes, size, 1, stream->file)) != 1;
    stream->left -= size;
}

#define transfer(stream, value) transfer_bytes(stream, &(value), sizeof(value))

static size_t transfer_length(struct stream *stream, uint64_t length)
{
    transfer(stream, length);
    stream->failed |= !stream->writing && length > stream->left;
    return stream->failed ? 0 : length;
}

static void transfer_optional_text(struct stream *stream, char **text)
{
    size_t size = transfer_length(stream, *text ? strlen(*text) + 1 : 0);
    if (size && !stream->writing)
        *text = memory_zeroed(size + 1, 1);
    transfer_bytes(stream, *text, size);
}

static void transfer_text(struct stream *stream, char **text)
{
    transfer_optional_text(stream, text);
    stream->failed |= !*text;
}

#define transfer_array(stream, array, transfer_item)                      \
    for (size_t i_ = 0, count_ = transfer_length(stream, (array)->count); \
         i_ < count_ && !(stream)->failed; i_++)                          \
    transfer_item(stream, (stream)->writing ? &(array)->items[i_] : array_push(array))

static void transfer_setting(struct stream *stream, struct setting *setting)
{
    transfer_text(stream, &setting->section);
    transfer_text(stream, &setting->name);
    transfer_text(stream, &setting->value);
}

static void transfer_user_file(struct stream *stream, struct user_file *file)
{
    transfer_text(stream, &file->path);
    transfer_text(stream, &file->text);
}

static void transfer_local_rank(struct stream *stream, struct local_rank *local_rank)
{
    transfer(stream, *local_rank);
}

static void transfer_job(struct stream *stream, struct job *job)
{
    transfer_array(stream, &job->command, transfer_text);
    transfer_array(stream, &job->wrappers, transfer_text);
    transfer_array(stream, &job->sources.maps, transfer_text);
    transfer(stream, job->sources.left_out);
    transfer_array(stream, &job->catalog_files, transfer_user_file);
    transfer_text(stream, &job->program);
    transfer_optional_text(stream, &job->output);
    transfer_optional_text(stream, &job->event_set);
    transfer_optional_text(stream, &job->events);
    transfer(stream, job->counters);
    transfer(stream, job->pid);
    transfer(stream, job->sample_period_ns);
    transfer(stream, job->region_cpu_time);
    transfer(stream, job->is_repeatable);
    transfer(stream, job->trace.limit);
    transfer(stream, job->trace.starts_paused);
    transfer_array(stream, &job->trace.patterns, transfer_text);
    transfer(stream, job->simulation);
    transfer(stream, job->started_unix);
    transfer(stream, job->start_ns);
    transfer(stream, job->outcome);
    transfer_optional_text(stream, &job->context.host);
    transfer_optional_text(stream, &job->context.cpu);
    transfer(stream, job->context.cpus);
    transfer(stream, job->context.vector_bits);
    transfer_array(stream, &job->context.settings, transfer_setting);
    transfer(stream, job->role);
    transfer_optional_text(stream, &job->id);
    transfer_optional_text(stream, &job->address);
    transfer_optional_text(stream, &job->parts);
    transfer_optional_text(stream, &job->part);
    transfer(stream, job->ranks);
    transfer_array(stream, &job->local_ranks, transfer_local_rank);
    stream->failed |= job->counters > COUNTERS_OFF;
}

static void transfer_thread(struct stream *stream, struct image_thread *thread)
{
    transfer(stream, *thread);
    thread->name[sizeof thread->name - 1] = '\0';
}

static void transfer_note(struct stream *stream, struct reader_note *note)
{
    transfer(stream, note->kind);
    transfer(stream, note->time_ns);
    transfer(stream, note->address);
    transfer_text(stream, &note->program);
    stream->failed |= note->kind >= LEDGER_NOTE_KIND_COUNT;
}

static void transfer_module(struct stream *stream, struct reader_module *module)
{
    transfer_text(stream, &module->path);
    transfer(stream, module->build_id);
    transfer(stream, module->build_id_size);
    transfer(stream, module->mapped_ns);
    stream->failed |= module->build_id_size > LEDGER_BUILD_ID_CAPACITY;
}

#define transfer_plain_item(stream, item) transfer_bytes(stream, item, sizeof(__typeof__(*(item))))

static void transfer_region(struct stream *stream, struct kept_region *region)
{
    transfer(stream, region->figures);
    transfer(stream, region->begin);
    transfer(stream, region->end);
    transfer_text(stream, &region->label);
    transfer_text(stream, &region->file);
    transfer_array(stream, &region->events, transfer_plain_item);
    stream->failed |= !region->figures.calls && !region->figures.stints;
}

static void transfer_misuse(struct stream *stream, struct kept_misuse *misuse)
{
    transfer(stream, misuse->place);
    transfer(stream, misuse->count);
    transfer_text(stream, &misuse->problem);
    transfer_text(stream, &misuse->subject);
    transfer_text(stream, &misuse->file);
}

static void transfer_site(struct stream *stream, struct kept_site *site)
{
    transfer(stream, site->figures);
    transfer_text(stream, &site->operation);
    transfer_text(stream, &site->file);
    transfer_array(stream, &site->frames, transfer_plain_item);
    transfer_array(stream, &site->python, transfer_plain_item);
    transfer_array(stream, &site->transfers, transfer_plain_item);
}

static void transfer_warning(struct stream *stream, struct kept_warning *warning)
{
    transfer_text(stream, &warning->message);
    transfer_text(stream, &warning->remedy);
}

static void transfer_sites(struct stream *stream, struct kept_sites *kept)
{
    transfer(stream, kept->rank);
    transfer(stream, kept->image_start_ns);
    transfer_array(stream, &kept->modules, transfer_module);
    transfer_array(stream, &kept->groups, transfer_text);
    transfer_array(stream, &kept->sites, transfer_site);
    transfer_array(stream, &kept->warnings, transfer_warning);
    stream->failed |= !kept_sites_are_sound(kept);
}

static void transfer_image(struct stream *stream, struct image *image)
{
    transfer(stream, image->facts);
    transfer_text(stream, &image->ledger);
    transfer_optional_text(stream, &image->program);
    transfer_optional_text(stream, &image->damage);
    transfer_sites(stream, &image->sites);
    transfer_array(stream, &image->threads, transfer_thread);
    transfer_array(stream, &image->notes, transfer_note);
    transfer_array(stream, &image->regions.modules, transfer_module);
    transfer_array(stream, &image->regions.regions, transfer_region);
    transfer_array(stream, &image->regions.misuses, transfer_misuse);
}

static struct error *append(const struct job_folder *folder, const char *bytes, size_t size)
{
    CLEANUP_CLOSE int fd =
        openat(folder->fd, JOB_JOURNAL_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    off_t end = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (end == 0)
        fchmod(fd, 0600); // whatever the umask
    ssize_t written = end < 0 ? -1 : write(fd, bytes, size);
    if (written == (ssize_t)size)
        return NULL;
    int number = written < 0 ? errno : ENOSPC;
    if (written > 0 && ftruncate(fd, end) != 0)
        number = errno;
    return error_from_errno(number, "cannot write in %s", folder->path);
}

static struct error *add_entry(const struct job_folder *folder, struct job *job, image_list *images)
{
    CLEANUP_FREE char *bytes = NULL;
    size_t size = 0;
    struct stream stream = {.file = memory_checked(open_memstream(&bytes, &size)), .writing = true};
    uint32_t kind = job ? ENTRY_JOB : ENTRY_IMAGES;
    transfer(&stream, kind);
    if (job)
        transfer_job(&stream, job);
    if (images)
        transfer_array(&stream, images, transfer_image);
    if (fclose(stream.file) != 0 || stream.failed)
        return error_from_errno(ENOMEM, "cannot write in %s", folder->path);
    return append(folder, bytes, size);
}

struct error *journal_add_job(const struct job_folder *folder, struct job *job)
{
    return add_entry(folder, job, NULL);
}

struct error *journal_add_images(const struct job_folder *folder, image_list *images, size_t first)
{
    image_list rest = {.items = images->items + first, .count = images->count - first};
    return add_entry(folder, NULL, &rest);
}

static void read_job(struct stream *stream, struct job *job)
{
    struct job entry = {0};
    transfer_job(stream, &entry);
    job_deinit(stream->failed ? &entry : job);
    if (!stream->failed)
        *job = entry;
}

static void read_images(struct stream *stream, image_list *images)
{
    size_t before = images->count;
    transfer_array(stream, images, transfer_image);
    while (stream->failed && images->count > before)
        image_deinit(&images->items[--images->count]);
}

struct error *journal_read(const struct job_folder *folder, struct job *job, image_list *images)
{
    struct stat status;
    int fd = openat(folder->fd, JOB_JOURNAL_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    CLEANUP_FCLOSE FILE *file = fd < 0 ? NULL : memory_checked(fdopen(fd, "r"));
    if (!file || fstat(fd, &status) != 0)
        return error_from_errno(errno, "cannot read the journal in %s", folder->path);
    struct stream stream = {.file = file, .left = (uint64_t)status.st_size};
    while (!stream.failed) {
        uint32_t kind = 0;
        transfer(&stream, kind);
        if (kind == ENTRY_JOB)
            read_job(&stream, job);
        else if (kind == ENTRY_IMAGES)
            read_images(&stream, images);
        else
            break;
    }
    if (!job->program)
        return error_create("the journal in %s is damaged, or from another version of fathom",
                            folder->path);
    return NULL;
}
