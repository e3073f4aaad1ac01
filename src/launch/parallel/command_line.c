#include "launch/parallel/command_line.h"

#include <errno.h>

#include "base/cleanup.h"
#include "collect/parallel/parts.h"
#include "launch/program.h"

static const char blanks[] = " \t\r\n";

static bool is_separator(const char *word)
{
    return strcmp(word, ":") == 0;
}

// Whether `word` is one of the options, with or without "=VALUE".
static bool is_among(const name_list *options, const char *word)
{
    word += strspn(word, "-");
    CLEANUP_FREE char *name = memory_checked(strndup(word, strcspn(word, "=")));
    return name_list_contains(options, name);
}

static bool names_program(const char *word)
{
    CLEANUP_FREE char *path = NULL;
    error_destroy(program_find_as_launcher(word, &path));
    return path;
}

// Of the option at `word`. One that the table lacks takes the next word, unless that is a program.
static size_t count_values(const struct launcher *launcher, char *const *word)
{
    if (!word[1] || is_among(&launcher->no_value, *word) || is_among(&launcher->rank_file, *word))
        return 0;
    if (strchr(*word, '='))
        return 0;
    if (is_among(&launcher->two_values, *word)) // Hydra also takes -env NAME=VALUE
        return strchr(word[1], '=') || !word[2] ? 1 : 2;
    if (is_among(&launcher->one_value, *word) || is_among(&launcher->command_file, *word))
        return 1;
    bool has_attached_value = strpbrk(*word, "0123456789") && word[0][1] != '-'; // -n4
    return !has_attached_value && word[1][0] != '-' && !is_separator(word[1]) &&
           !names_program(word[1]);
}

// The index of the program among a segment's words, or of their end.
static size_t find_program(const struct launcher *launcher, char *const *words)
{
    size_t at = 0;
    while (words[at] && words[at][0] == '-') {
        if (strcmp(words[at], "--") == 0)
            return at + 1;
        at += 1 + count_values(launcher, words + at);
    }
    return at;
}

const char *command_line_program(const struct launcher *launcher, char *const *argv)
{
    const char *word = argv[1 + find_program(launcher, argv + 1)];
    return word && !is_separator(word) ? word : NULL;
}

static char *new_file_path(struct rewriting *rewriting, const char *extension)
{
    return text_format("%s/" PARTS_COMMANDS "%d-%zu.%s", rewriting->folder, getpid(),
                       rewriting->files++, extension);
}

// A launcher's files have no quoting that all agree on, so the prefix becomes a script.
static struct error *write_prefix_script(struct rewriting *rewriting, char **path)
{
    if (!rewriting->folder)
        return error_create("there is no folder for a copy of its file");
    const char *script = *path = new_file_path(rewriting, "sh");
    if (strpbrk(script, " \t\r\n#%'\\"))
        return error_create("the launcher's file cannot name %s", script);
    TRY(parts_create_folder(rewriting->folder));
    CLEANUP_FCLOSE FILE *file = fopen(script, "we");
    if (!file)
        return error_from_errno(errno, "cannot write %s", script);
    (void)fputs("exec", file);
    array_for_each (word, rewriting->prefix) {
        (void)fputs(" '", file);
        for (const char *c = *word; *c; c++)
            (void)(*c == '\'' ? fputs("'\\''", file) : fputc(*c, file));
        (void)fputc('\'', file);
    }
    (void)fputs(" \"$@\"\n", file);
    return fflush(file) == 0 ? NULL : error_from_errno(errno, "cannot write %s", script);
}

// Everything but the inserted words stays as it was written.
static void rewrite_line(struct rewriting *rewriting, const char *line, bool by_rank,
                         const char *script, FILE *out)
{
    CLEANUP_FREE char *copy = memory_checked(strndup(line, strcspn(line, "#")));
    ARRAY(char *) words = {0};
    for (char *rest = copy; (*array_push(&words) = strtok_r(NULL, blanks, &rest));) {
    }
    size_t written = 0;
    for (char **segment = words.items; *segment;) {
        char **program = segment + (by_rank ? 1 : find_program(rewriting->launcher, segment));
        if (*program && !is_separator(*program)) {
            size_t offset = (size_t)(*program - copy);
            (void)fprintf(out, "%.*s/bin/sh %s ", (int)(offset - written), line + written, script);
            written = offset;
            rewriting->programs++;
        }
        for (segment = program; *segment && (!is_separator(*segment++) || by_rank);) {
        }
    }
    (void)fputs(line + written, out);
    array_deinit(&words);
}

// Replaces the name that begins at `offset` of `*word` with that of a rewritten copy.
static struct error *rewrite_file(struct rewriting *rewriting, char **word, int offset,
                                  bool by_rank)
{
    CLEANUP_FCLOSE FILE *original = fopen(*word + offset, "re");
    if (!original)
        return error_from_errno(errno, "cannot read %s", *word + offset);
    CLEANUP_FREE char *script = NULL;
    TRY(write_prefix_script(rewriting, &script));
    CLEANUP_FREE char *path = new_file_path(rewriting, "conf");
    CLEANUP_FCLOSE FILE *copy = fopen(path, "we");
    CLEANUP_FREE char *line = NULL;
    size_t capacity = 0;
    while (copy && getline(&line, &capacity, original) > 0)
        rewrite_line(rewriting, line, by_rank, script, copy);
    if (!copy || fflush(copy) != 0)
        return error_from_errno(errno, "cannot write %s", path);
    CLEANUP_FREE char *old = *word;
    *word = text_format("%.*s%s", offset, old, path);
    return NULL;
}

static char **add_word(text_list *command, const char *word)
{
    char **added = array_push(command);
    *added = text_copy(word);
    return added;
}

static struct error *add_options(struct rewriting *rewriting, char *const *words, size_t count,
                                 bool *by_rank, text_list *command)
{
    const struct launcher *launcher = rewriting->launcher;
    for (size_t at = 0; at < count;) {
        const char *option = words[at];
        size_t values = MIN_OF(count_values(launcher, words + at), count - at - 1);
        char **last = add_word(command, words[at++]);
        for (size_t i = 0; i < values; i++)
            last = add_word(command, words[at++]);
        if (is_among(&launcher->ships_program, option))
            return error_create("with %s it would copy fathom in place of the program", option);
        *by_rank |= is_among(&launcher->rank_file, option);
        if (is_among(&launcher->command_file, option) && (values || strchr(option, '=')))
            TRY(rewrite_file(rewriting, last, values ? 0 : (int)strcspn(option, "=") + 1, false));
    }
    return NULL;
}

struct error *command_line_rewrite(struct rewriting *rewriting, char *const *argv,
                                   text_list *command)
{
    add_word(command, *argv++);
    while (*argv) {
        bool by_rank = false;
        size_t options = find_program(rewriting->launcher, argv);
        TRY(add_options(rewriting, argv, options, &by_rank, command));
        argv += options;
        if (*argv && by_rank) {
            TRY(rewrite_file(rewriting, add_word(command, *argv++), 0, true));
        } else if (*argv && !is_separator(*argv)) {
            array_for_each (word, rewriting->prefix)
                add_word(command, *word);
            rewriting->programs++;
        }
        while (*argv && !is_separator(*add_word(command, *argv++))) {
        }
    }
    return NULL;
}
