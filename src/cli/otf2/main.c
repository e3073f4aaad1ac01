// fathom-otf2 PROFILE OUTPUT, which `fathom export` starts. An archive is three things in a
// folder: NAME.otf2, NAME.def and NAME/. They are made in a draft folder, and moved when whole.
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "base/permissions.h"
#include "base/printable.h"
#include "cli/exporting.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "render/otf2/otf2.h"

#define ANCHOR_ENDING ".otf2"

enum {
    OPEN_FOLDERS = 4
};

static const char *const endings[] = {"", ".def", ANCHOR_ENDING};

struct archive_place {
    char *folder; // ends with a slash, or is empty
    char *name;
};

static struct archive_place place_of(const char *output)
{
    const char *file = basename(output), *dot = strrchr(file, '.');
    if (dot && dot > file && strcmp(dot, ANCHOR_ENDING) == 0)
        return (struct archive_place){text_format("%.*s", (int)(file - output), output),
                                      text_format("%.*s", (int)(dot - file), file)};
    return (struct archive_place){text_format("%s%s", output, *file ? "/" : ""),
                                  text_copy("traces")};
}

static void place_deinit(struct archive_place *place)
{
    free(place->folder);
    free(place->name);
}

// Replacing would mean deleting a folder that may hold anything.
static struct error *check_free(const struct archive_place *place)
{
    for (size_t i = COUNT_OF(endings); i-- > 0;) {
        CLEANUP_FREE char *path = text_format("%s%s%s", place->folder, place->name, endings[i]);
        struct stat status;
        if (lstat(path, &status) == 0)
            return error_create("the archive needs the name %s, which is taken; remove that, or "
                                "give -o a new folder",
                                path);
    }
    return NULL;
}

// nftw passes no context to its callback.
static struct audience audience;

static int grant_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type;
    if (walk->level > 0) // The draft folder itself stays private.
        permissions_grant(path, NULL, audience);
    return 0;
}

static struct error *publish(const struct archive_place *place, const char *draft)
{
    if (nftw(draft, grant_entry, OPEN_FOLDERS, FTW_PHYS) != 0)
        return error_from_errno(errno, "cannot read %s", draft);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        CLEANUP_FREE char *from = text_format("%s/%s%s", draft, place->name, endings[i]);
        CLEANUP_FREE char *to = text_format("%s%s%s", place->folder, place->name, endings[i]);
        if (rename(from, to) != 0)
            return error_from_errno(errno, "cannot write %s", to);
    }
    return NULL;
}

static struct error *write_archive(const struct trace *trace, const struct archive_place *place,
                                   const char *output)
{
    CLEANUP_FREE char *draft = text_format("%s.fathom-draft-XXXXXX", place->folder);
    if (!mkdtemp(draft))
        return error_from_errno(errno, "cannot write %s", output);
    struct error *error =
        error_wrap(render_otf2(trace, draft, place->name), "cannot write %s", output)
            ?: publish(place, draft);
    folder_remove(draft);
    return error;
}

static struct error *export(const char *profile, const char *output)
{
    CLEANUP(export_source_deinit) struct export_source source = {0};
    CLEANUP(place_deinit) struct archive_place place = place_of(output);
    TRY(export_source_init(&source, profile, true));
    TRY(check_free(&place));
    progress_begin("writing the archive");
    bool made_folder = mkdir(place.folder, ACCESSPERMS) == 0;
    struct error *error = write_archive(source.trace, &place, output);
    if (error && made_folder)
        rmdir(place.folder);
    TRY(error);
    if (made_folder)
        permissions_grant(place.folder, NULL, audience);
    progress_end();
    CLEANUP_FREE char *anchor = text_format("%s%s" ANCHOR_ENDING, place.folder, place.name);
    CLEANUP_FREE char *shown = printable_copy(anchor);
    (void)fprintf(stderr, "Wrote %s; open it in Vampir or ViTE.\n", shown);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return command_fail(error_create("use 'fathom export --format=otf2'"), EXIT_USAGE);
    audience = (struct audience){.sources = argv + 1, .source_count = 1};
    struct error *error = export(argv[1], argv[2]);
    return error ? command_fail(error, EXIT_FAILURE) : 0;
}
