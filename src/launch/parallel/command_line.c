#include "launch/parallel/command_line.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "collect/parallel/parts.h"
#include "launch/courier/format.h"
#include "launch/courier/pack.h"
#include "launch/parallel/segment.h"

#define UP_EIGHT "../../../../../../../.."
#define TO_ROOT UP_EIGHT "/" UP_EIGHT "/" UP_EIGHT "/" UP_EIGHT

static const char blanks[] = " \t\r\n";

const char *command_line_program(const struct launchers *launchers, char *const *argv)
{
    struct segment segment;
    struct error *error = segment_read(launchers, argv[0], argv + 1, &segment);
    const char *word = error ? NULL : argv[1 + segment.program];
    error_destroy(error);
    return segment_ends_at(word) ? NULL : word;
}

void command_line_keep_job_name(const struct launchers *launchers, char *const *argv)
{
    array_for_each (launcher, &launchers->launchers) {
        if (!name_list_contains(&launcher->commands, basename(argv[0])))
            continue;
        array_for_each (variable, &launcher->job_name) {
            const char *program = command_line_program(launchers, argv);
            if (program)
                setenv(*variable, basename(program), false);
        }
    }
}

static struct error *read_segment(struct rewriting *rewriting, char *const *words,
                                  struct segment *segment)
{
    TRY(segment_read(rewriting->launchers, rewriting->launcher, words, segment));
    segment->traits |= launchers_shipping(rewriting->launchers, rewriting->launcher);
    if (segment->traits & OPTION_SHIPS_PROGRAM && segment->traits & OPTION_SHIPS_LIBRARIES)
        return error_create("it would copy fathom's libraries in place of the program's");
    if (segment->traits & OPTION_CONTAINER)
        return error_create("they run in a container, which may lack fathom; if it has it, put "
                            "`fathom run` before the program instead");
    const char *program = words[segment->program];
    if (segment->search_path.text && !segment_ends_at(program) && !segment->finds_program)
        return error_create("fathom cannot find %s in %s", program, segment->search_path.text);
    return NULL;
}

// What to put before an absolute path that takes the program's place. Open MPI 5 joins the folder
// of its --path to any program, so the path has to lead to the root from wherever it starts.
static const char *way_to_root(const struct segment *segment)
{
    return segment->search_path.text ? TO_ROOT : "";
}

// The launcher will search its option's folders for fathom, so the program is looked up here. NULL
// if it is not in them, or the rank will find it. Intel MPI's -gpath holds for later segments too.
static char *search_as_launcher(struct rewriting *rewriting, const struct segment *segment,
                                const char *name)
{
    if (segment->search_path.text) {
        free(rewriting->search_path);
        rewriting->search_path = text_copy(segment->search_path.text);
    } else if (segment->finds_program) {
        return NULL;
    }
    return segment_search(segment, rewriting->search_path, name);
}

// The copies hold the programs' arguments, so they are private.
static struct error *create_file(struct rewriting *rewriting, const char *extension, char **path,
                                 FILE **file)
{
    if (!rewriting->folder)
        return error_create("there is no folder for a copy of its file");
    *path = text_format("%s/" PARTS_COMMANDS "%d-%zu.%s", rewriting->folder, getpid(),
                        rewriting->files++, extension);
    if (strpbrk(*path, " \t\r\n#%'\\"))
        return error_create("the launcher's file cannot name %s", *path);
    TRY(parts_create_folder(rewriting->folder));
    int fd = open(*path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_from_errno(errno, "cannot write %s", *path);
    *file = memory_checked(fdopen(fd, "w"));
    return NULL;
}

// A launcher's files have no quoting that all agree on, so the prefix becomes a script.
static struct error *write_prefix_script(struct rewriting *rewriting, char **path)
{
    CLEANUP_FCLOSE FILE *file = NULL;
    TRY(create_file(rewriting, "sh", path, &file));
    (void)fputs("exec", file);
    array_for_each (word, rewriting->prefix) {
        (void)fputs(" '", file);
        for (const char *c = *word; *c; c++)
            (void)(*c == '\'' ? fputs("'\\''", file) : fputc(*c, file));
        (void)fputc('\'', file);
    }
    (void)fputs(" \"$@\"\n", file);
    return fflush(file) == 0 ? NULL : error_from_errno(errno, "cannot write %s", *path);
}

struct file_copy {
    bool by_rank; // its lines are "RANKS PROGRAM...", and not like the command line
    char *script;
    FILE *out;
};

// Launchers differ in whether they honour quotes and backslashes in their files.
static struct error *read_segment_of_file(struct rewriting *rewriting, char *const *words,
                                          struct segment *segment)
{
    TRY(read_segment(rewriting, words, segment));
    if (segment->traits & OPTION_SHIPS_PROGRAM)
        return error_create("it would not copy the programs that its file names");
    for (size_t i = 0; i <= segment->program && words[i]; i++) {
        if (strpbrk(words[i], i < segment->program ? "\"'\\" : "\\"))
            return error_create("its file has quoting before a program, at %s", words[i]);
    }
    return NULL;
}

// Everything but the inserted words stays as it was written.
static struct error *rewrite_line(struct rewriting *rewriting, const struct file_copy *file,
                                  const char *line)
{
    CLEANUP_FREE char *copy = memory_checked(strndup(line, strcspn(line, "#")));
    CLEANUP_FREE char **words = memory_zeroed(strlen(copy) / 2 + 2, sizeof *words);
    char *rest = copy;
    for (char **word = words; (*word = strtok_r(NULL, blanks, &rest));)
        word++;
    if (strstr(line, "\\\n"))
        return error_create("its file has a line that goes on in the next");
    size_t written = 0;
    for (char **word = words; *word;) {
        struct segment segment = {.program = 1};
        if (!file->by_rank)
            TRY(read_segment_of_file(rewriting, word, &segment));
        word += segment.program;
        if (!segment_ends_at(*word)) {
            size_t offset = (size_t)(*word - copy);
            CLEANUP_FREE char *found = search_as_launcher(rewriting, &segment, *word);
            (void)fprintf(file->out, "%.*s%s/bin/sh %s %s", (int)(offset - written), line + written,
                          way_to_root(&segment), file->script, found ?: *word);
            written = offset + strlen(*word);
            rewriting->programs++;
        }
        while (*word && (!segment_ends_at(*word++) || file->by_rank)) {
        }
    }
    (void)fputs(line + written, file->out);
    return NULL;
}

// Replaces the name that begins at `offset` of `*word` with that of a rewritten copy.
static struct error *rewrite_file(struct rewriting *rewriting, char **word, size_t offset,
                                  bool by_rank)
{
    CLEANUP_FCLOSE FILE *original = fopen(*word + offset, "re");
    if (!original)
        return error_from_errno(errno, "cannot read %s", *word + offset);
    CLEANUP_FREE char *script = NULL;
    CLEANUP_FREE char *path = NULL;
    CLEANUP_FCLOSE FILE *copy = NULL;
    TRY(write_prefix_script(rewriting, &script));
    TRY(create_file(rewriting, "conf", &path, &copy));
    CLEANUP_FREE char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, original) > 0)
        TRY(rewrite_line(rewriting, &(struct file_copy){by_rank, script, copy}, line));
    if (fflush(copy) != 0)
        return error_from_errno(errno, "cannot write %s", path);
    CLEANUP_FREE char *old = *word;
    *word = text_format("%.*s%s", (int)offset, old, path);
    return NULL;
}

static char **add_word(text_list *command, const char *word)
{
    char **added = array_push(command);
    *added = text_copy(word);
    return added;
}

// The courier has the program's name, since the launcher may name its copies after it. Open MPI 4
// copies a program only if its path is relative.
static struct error *add_courier(struct rewriting *rewriting, bool is_absolute, const char *program,
                                 text_list *command)
{
    if (!rewriting->folder)
        return error_create("there is no folder for a copy of the program");
    TRY(parts_create_folder(rewriting->folder));
    CLEANUP_FREE char *folder = text_format("%s/" PARTS_COMMANDS "XXXXXX", rewriting->folder);
    if (!mkdtemp(folder))
        return error_from_errno(errno, "cannot write in %s", rewriting->folder);
    CLEANUP_FREE char *path = text_format("%s/%s", folder, basename(program));
    TRY(courier_pack(program, path));
    if (access(path, X_OK) != 0)
        return error_from_errno(errno, "cannot run %s", path);
    *array_push(command) = text_format("%s%s", is_absolute ? "" : TO_ROOT, path);
    add_word(command, COURIER_OPTION);
    return NULL;
}

// Adds the segment's options and its program, and moves `*words` past them.
static struct error *add_start_of_segment(struct rewriting *rewriting, char *const **words,
                                          text_list *command)
{
    struct segment segment;
    TRY(read_segment(rewriting, *words, &segment));
    for (size_t i = 0; i < segment.program; i++) {
        const char *word = *(*words)++;
        char **added = add_word(command, word);
        if (segment.command_file.text && segment.command_file.word == i)
            TRY(rewrite_file(rewriting, added, (size_t)(segment.command_file.text - word), false));
    }
    if (segment_ends_at(**words))
        return NULL;
    const char *program = *(*words)++;
    bool ships = segment.traits & OPTION_SHIPS_PROGRAM;
    if (segment.traits & OPTION_RANK_FILE)
        return ships ? error_create("it would copy its file of programs")
                     : rewrite_file(rewriting, add_word(command, program), 0, true);
    CLEANUP_FREE char *shipped = ships ? segment_program_file(&segment, program) : NULL;
    if (shipped)
        TRY(add_courier(rewriting, *program == '/' && !segment.search_path.text, shipped, command));
    array_for_each (word, rewriting->prefix)
        *array_push(command) = text_format(
            "%s%s", word == rewriting->prefix->items && !shipped ? way_to_root(&segment) : "",
            *word);
    if (!shipped)
        *array_push(command) =
            search_as_launcher(rewriting, &segment, program) ?: text_copy(program);
    rewriting->programs++;
    return NULL;
}

struct error *command_line_rewrite(struct rewriting *rewriting, char *const *argv,
                                   text_list *command)
{
    struct error *error = NULL;
    add_word(command, *argv++);
    while (*argv && !(error = add_start_of_segment(rewriting, &argv, command))) {
        while (*argv && !segment_ends_at(*add_word(command, *argv++))) {
        }
    }
    free(TAKE(rewriting->search_path));
    return error;
}
