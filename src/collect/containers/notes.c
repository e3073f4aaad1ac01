#include "collect/containers/notes.h"

#include "base/cleanup.h"
#include "base/install.h"
#include "base/macros.h"
#include "base/text.h"
#include "ledger/channel.h"

#define PUT_FATHOM_INSIDE "run fathom inside the container"

// Where an option makes the starter do without its privileges, that is the easier way.
static const struct {
    const char *program;
    const char *remedy;
} privileged_starters[] = {
    {"starter-suid", "use `fathom run apptainer exec --userns IMAGE PROGRAM`, or " PUT_FATHOM_INSIDE
                     ": `apptainer exec --bind %1$s IMAGE %1$s/bin/fathom run PROGRAM`"},
    {"bwrap", PUT_FATHOM_INSIDE ": `bwrap ... --ro-bind %1$s %1$s %1$s/bin/fathom run PROGRAM`"},
    {"firejail", PUT_FATHOM_INSIDE ": `firejail ... %1$s/bin/fathom run PROGRAM`"},
    {"shifter", PUT_FATHOM_INSIDE ": `shifter ... %1$s/bin/fathom run PROGRAM`"},
    {"sarus", PUT_FATHOM_INSIDE ": `sarus run ... IMAGE %1$s/bin/fathom run PROGRAM`"},
};

#define ENGINE_REMEDY                                                                     \
    PUT_FATHOM_INSIDE ": `docker run -v %1$s:%1$s:ro -v \"$PWD:$PWD\" -w \"$PWD\" IMAGE " \
                      "%1$s/bin/fathom run PROGRAM`"

// Takes `message`. Each "%1$s" in the remedy stands for the folder in which fathom is installed.
static void warn(const struct process_rows *rows, profile_id id, char *message, const char *remedy)
{
    CLEANUP_FREE char *prefix = install_path("");
    prefix[strlen(prefix) - 1] = '\0';
    CLEANUP_FREE char *filled = text_copy("");
    for (const char *gap; (gap = strstr(remedy, "%1$s")); remedy = gap + strlen("%1$s")) {
        CLEANUP_FREE char *before = filled;
        filled = text_format("%s%.*s%s", before, (int)(gap - remedy), remedy, prefix);
    }
    CLEANUP_FREE char *whole = text_format("%s%s", filled, remedy);
    profile_add_note(rows->writer, id, PROFILE_NOTE_WARNING, message, whole);
    free(message);
}

static bool is_contained(const struct image *image)
{
    return strstr(image->ledger, CHANNEL_LEDGER_MARK);
}

// NULL unless the note is of a starter whose container is closed to us.
static const char *remedy_for_starter(const struct reader_note *note)
{
    for (size_t i = 0; note->kind == LEDGER_NOTE_PRIVILEGED && i < COUNT_OF(privileged_starters);
         i++) {
        if (strcmp(path_file_name(note->program), privileged_starters[i].program) == 0)
            return privileged_starters[i].remedy;
    }
    return note->kind == LEDGER_NOTE_ENGINE ? ENGINE_REMEDY : NULL;
}

// NULL unless the note is of a program that its container keeps the agent out of.
static const char *remedy_for_agent(const struct reader_note *note)
{
    if (note->kind == LEDGER_NOTE_NO_PROC)
        return "mount /proc in the container, or use --counters=exact";
    if (note->kind == LEDGER_NOTE_OLD_LIBC)
        return "use fathom's tarball, and an image with the whole of glibc 2.28 or later";
    return note->kind == LEDGER_NOTE_SECCOMP && *note->program ? PUT_FATHOM_INSIDE : NULL;
}

static bool explain(const struct process_rows *rows, profile_id id, const struct image *image,
                    const struct reader_note *note)
{
    const char *name = path_file_name(note->program), *cause = ledger_note_cause(note->kind);
    bool is_exact = rows->job->counters == COUNTERS_EXACT;
    if (remedy_for_starter(note)) {
        warn(rows, id,
             text_format("the program in the container of %s was not measured: %s", name,
                         note->kind == LEDGER_NOTE_ENGINE
                             ? "the engine starts it out of fathom's reach"
                             : "that starter is set-uid"),
             remedy_for_starter(note));
        return false;
    }
    if (note->kind == LEDGER_NOTE_OUT_OF_REACH && !is_exact) {
        warn(rows, id, text_format("%s and what it started may be missing: %s", name, cause),
             "put `fathom run` directly before that program");
        return false;
    }
    if (remedy_for_agent(note))
        warn(rows, id,
             text_format("%s was watched only from outside, without its regions and MPI calls: %s",
                         name, cause),
             remedy_for_agent(note));
    else if (note->kind == LEDGER_NOTE_SECCOMP && is_exact && is_contained(image))
        warn(rows, id, text_copy("a seccomp filter in the container ended exact counts"),
             "start the container without one, or " PUT_FATHOM_INSIDE);
    return true;
}

bool container_notes_add(const struct process_rows *rows, profile_id id,
                         const struct process *process)
{
    bool is_whole = true;
    for (const struct image *image = process->images;
         image < process->images + process->image_count; image++) {
        array_for_each (note, &image->notes)
            is_whole &= explain(rows, id, image, note);
        if (image->facts.lacks_mpi_adapter)
            warn(rows, id,
                 text_copy("its MPI calls were not measured: fathom's adapters cannot be loaded "
                           "with the container's C library"),
                 "use fathom's tarball, and an image with glibc 2.28 or later");
    }
    if (!process->lost_image || rows->job->counters == COUNTERS_EXACT ||
        !is_contained(&process->images[process->image_count - 1]))
        return is_whole;
    warn(rows, id, text_copy("it ran a program in its container that left no record"),
         PUT_FATHOM_INSIDE);
    return false;
}

bool container_lacks_mpi_adapter(const struct ledger_reader *reader)
{
    bool has_mpi = false, has_library = false;
    // A forked child's parent speaks for it.
    if (!reader->outside.container || reader->header.identity.forked)
        return false;
    array_for_each (module, &reader->modules) {
        has_mpi |= starts_with(path_file_name(module->path), "libmpi");
        has_library |= starts_with(path_file_name(module->path), "libfathom.so");
    }
    return has_mpi && !has_library;
}
