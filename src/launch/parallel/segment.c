// Where the options end and the program begins is not always certain. Several launchers are called
// mpirun and disagree on what "-s" takes, and any of them may have an option that its table lacks.
// So every way to parse the words is listed, by each launcher of that name, and the files that the
// parses would run decide between them. If they do not, the command is left alone: fathom in the
// wrong place would change what runs, whereas without fathom the job is only not measured.
#include "launch/parallel/segment.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "launch/program.h"

// What the files here say about the word that a parse takes for the program.
enum evidence {
    NO_PROGRAM,
    NAME_NOT_FOUND, // An option's value is like this, but so is a program that only the nodes have.
    MAY_BE_PROGRAM, // It is a path that is missing here, or the next segment has the program.
    IS_PROGRAM,
};

struct parse {
    struct segment segment;
    enum evidence evidence;
    const char *doubtful_option; // the first whose number of values is not certain
    size_t misfit; // how badly its launcher's table fits the options, up to its longest parse
};

typedef ARRAY(struct parse) parse_list;

static void parse_list_deinit(parse_list *parses)
{
    array_deinit(parses);
}

static bool is_option(const char *word)
{
    return word && word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

static char *path_for_ranks(const struct segment *segment, const char *path)
{
    return *path == '/' ? text_copy(path)
                        : text_format("%s/%s", segment->directory.text ?: ".", path);
}

static bool is_program(const char *name)
{
    CLEANUP_FREE char *path = NULL;
    error_destroy(program_find(name, &path));
    return path;
}

char *segment_search(const struct segment *segment, const char *folders, const char *name)
{
    CLEANUP_FREE char *direct = path_for_ranks(segment, name);
    if (!folders || (strchr(name, '/') && is_program(direct)))
        return NULL;
    CLEANUP_FREE char *copy = text_copy(folders);
    CLEANUP_FREE char *here = getcwd(NULL, 0);
    for (char *rest = copy, *folder; here && (folder = strtok_r(NULL, ":", &rest));) {
        CLEANUP_FREE char *path = *folder == '/' ? text_format("%s/%s", folder, name)
                                                 : text_format("%s/%s/%s", here, folder, name);
        if (is_program(path))
            return TAKE(path);
    }
    return NULL;
}

char *segment_program_file(const struct segment *segment, const char *word)
{
    CLEANUP_FREE char *searched = segment_search(segment, segment->search_path.text, word);
    char *path = NULL;
    if (!searched && !strchr(word, '/'))
        error_destroy(program_find(word, &path));
    path = path ?: path_for_ranks(segment, searched ?: word);
    if (!is_program(path))
        free(TAKE(path));
    return path;
}

static enum evidence weigh(const struct segment *segment, const char *word)
{
    if (!word || segment_ends_at(word))
        return segment->command_file.text ? IS_PROGRAM : word ? MAY_BE_PROGRAM : NO_PROGRAM;
    CLEANUP_FREE char *file = segment_program_file(segment, word);
    if (file)
        return IS_PROGRAM;
    CLEANUP_FREE char *path = path_for_ranks(segment, word);
    if (access(path, F_OK) == 0)
        return segment->traits & OPTION_RANK_FILE ? IS_PROGRAM : NO_PROGRAM;
    if (!*word || *word == '-' || isdigit((unsigned char)*word) || strpbrk(word, "=, "))
        return NO_PROGRAM;
    return strchr(word, '/') ? MAY_BE_PROGRAM : NAME_NOT_FOUND;
}

static void add_parse(parse_list *parses, struct parse parse, char *const *words, size_t program)
{
    parse.segment.program = program;
    parse.evidence = weigh(&parse.segment, words[program]);
    parse.segment.finds_program = parse.evidence == IS_PROGRAM;
    *array_push(parses) = parse;
}

static void take_option(struct parse *parse, struct launcher_option option, char *const *words,
                        size_t at)
{
    struct segment *segment = &parse->segment;
    struct option_value value = option.attached ? (struct option_value){at, option.attached}
                                                : (struct option_value){at + 1, words[at + 1]};
    segment->traits |= option.traits;
    if (option.traits & OPTION_COMMAND_FILE)
        segment->command_file = value;
    if (option.traits & OPTION_DIRECTORY)
        segment->directory = value;
    if (option.traits & OPTION_SEARCH_PATH)
        segment->search_path = value;
    if (option.traits & (OPTION_IS_UNKNOWN | OPTION_IS_SHORTENED))
        parse->misfit += option.traits & OPTION_IS_UNKNOWN ? 2 : 1;
}

// A doubtful option is never given another option as its value. So at most one of its parses goes
// on to further options, and all the others end at a program. Returns where that one goes on, or 0.
static size_t follow_option(parse_list *parses, struct parse *parse, unsigned counts,
                            char *const *words, size_t at)
{
    bool is_certain = !(counts & (counts - 1));
    if (!is_certain && !parse->doubtful_option && words[at + 1] && strcmp(words[at + 1], "--") != 0)
        parse->doubtful_option = words[at];
    for (size_t next = at + 1; counts; counts >>= 1, next++) {
        bool is_allowed = (counts & 1) || !words[next];
        if (is_allowed && is_option(words[next]))
            return next;
        if (is_allowed)
            add_parse(parses, *parse, words, next);
        if (is_certain ? !words[next] : segment_ends_at(words[next]) || is_option(words[next]))
            break;
    }
    return 0;
}

static void add_parses(parse_list *parses, const struct launcher *launcher, char *const *words)
{
    struct parse parse = {0};
    size_t first = parses->count, at = 0;
    do {
        if (!is_option(words[at]) || strcmp(words[at], "--") == 0) {
            add_parse(parses, parse, words, at + is_option(words[at]));
            break;
        }
        struct launcher_option option = launcher_option_read(launcher, words + at);
        take_option(&parse, option, words, at);
        at = follow_option(parses, &parse, option.traits & OPTION_TAKES_ANY, words, at);
    } while (at);
    for (size_t i = first; i < parses->count; i++)
        parses->items[i].misfit = parse.misfit;
}

// The launcher whose table fits best is the one that is meant, unless it would take a word
// for the program that cannot be one.
static void keep_best_launchers(parse_list *parses, char *const *words)
{
    size_t least = SIZE_MAX, kept = 0;
    array_for_each (parse, parses) {
        if (parse->evidence != NO_PROGRAM || !words[parse->segment.program])
            least = MIN_OF(least, parse->misfit);
    }
    array_for_each (parse, parses) {
        if (parse->misfit <= least)
            parses->items[kept++] = *parse;
    }
    parses->count = kept;
}

// The parse that is beyond doubt, or NULL.
static const struct parse *choose(const parse_list *parses)
{
    const struct parse *last = NULL; // of those that may have a program
    bool all_agree = true;
    array_for_each (parse, parses) {
        all_agree &=
            !parse->doubtful_option && parse->segment.program == parses->items->segment.program;
        if (parse->evidence != NO_PROGRAM &&
            (!last || parse->segment.program > last->segment.program))
            last = parse;
    }
    if (all_agree)
        return parses->items;
    if (!last || last->evidence != IS_PROGRAM)
        return NULL;
    array_for_each (parse, parses) {
        if (parse->segment.program != last->segment.program && parse->evidence > NAME_NOT_FOUND)
            return NULL;
    }
    return last;
}

struct error *segment_read(const struct launchers *launchers, const char *command,
                           char *const *words, struct segment *segment)
{
    CLEANUP(parse_list_deinit) parse_list parses = {0};
    array_for_each (launcher, &launchers->launchers) {
        if (name_list_contains(&launcher->commands, basename(command)))
            add_parses(&parses, launcher, words);
    }
    keep_best_launchers(&parses, words);
    const struct parse *chosen = choose(&parses);
    if (chosen) {
        *segment = chosen->segment;
        return NULL;
    }
    array_for_each (parse, &parses) {
        if (parse->doubtful_option)
            return error_create("it is not certain which word after %s is the program; put `fathom "
                                "run` before the program instead",
                                parse->doubtful_option);
    }
    return error_create("it is not certain which word is the program; put `fathom run` before the "
                        "program instead");
}
