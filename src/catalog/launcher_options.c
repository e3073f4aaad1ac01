#include "catalog/launcher_options.h"

static const struct {
    size_t offset;
    unsigned traits;
} lists[] = {
    {offsetof(struct launcher, no_value), OPTION_TAKES_NONE},
    {offsetof(struct launcher, one_value), OPTION_TAKES_ONE},
    {offsetof(struct launcher, two_values), OPTION_TAKES_TWO},
    {offsetof(struct launcher, optional_value), OPTION_TAKES_NONE | OPTION_OPTIONAL_VALUE},
    {offsetof(struct launcher, command_file), OPTION_TAKES_ONE | OPTION_COMMAND_FILE},
    {offsetof(struct launcher, rank_file), OPTION_TAKES_NONE | OPTION_RANK_FILE},
    {offsetof(struct launcher, ships_program), OPTION_SHIPS_PROGRAM},
    {offsetof(struct launcher, ships_libraries), OPTION_SHIPS_LIBRARIES},
    {offsetof(struct launcher, directory), OPTION_TAKES_ONE | OPTION_DIRECTORY},
    {offsetof(struct launcher, search_path), OPTION_TAKES_ONE | OPTION_SEARCH_PATH},
    {offsetof(struct launcher, container), OPTION_TAKES_ONE | OPTION_CONTAINER},
};

static bool has_syntax(const struct launcher *launcher, const char *syntax)
{
    return name_list_contains(&launcher->syntax, syntax);
}

// The traits of the option with this name, or of all whose names begin so; 0 if there is none.
static unsigned look_up(const struct launcher *launcher, const char *name, size_t length,
                        bool is_abbreviated)
{
    unsigned traits = 0;
    for (size_t i = 0; i < COUNT_OF(lists) && length; i++) {
        array_for_each (known, (const name_list *)((const char *)launcher + lists[i].offset)) {
            if (strncmp(*known, name, length) == 0 && (is_abbreviated || !(*known)[length]))
                traits |= lists[i].traits;
        }
    }
    // getopt takes an optional value only from the option's own word.
    if ((traits & OPTION_OPTIONAL_VALUE) && !has_syntax(launcher, "getopt"))
        traits |= OPTION_TAKES_ONE;
    return traits && !(traits & OPTION_TAKES_ANY) ? traits | OPTION_TAKES_NONE : traits;
}

static unsigned taking(unsigned traits, unsigned counts)
{
    return (traits & ~(unsigned)OPTION_TAKES_ANY) | counts;
}

// In "-lJ test" and "-lJtest", the first letter that takes a value ends the letters.
static struct launcher_option read_getopt_letters(const struct launcher *launcher,
                                                  const char *letter)
{
    for (unsigned all = 0;; letter++) {
        unsigned traits = look_up(launcher, letter, 1, false);
        all = taking(all, 0) | traits;
        if (!traits || !letter[1])
            return (struct launcher_option){traits ? all : 0, NULL};
        if (traits & (OPTION_TAKES_ONE | OPTION_OPTIONAL_VALUE))
            return (struct launcher_option){taking(all, OPTION_TAKES_NONE), letter + 1};
    }
}

// In "-nvx 4 PATH", each letter that takes a value has the next word.
static unsigned read_bundle(const struct launcher *launcher, const char *letters)
{
    unsigned all = 0, values = 0;
    for (; *letters; letters++) {
        unsigned traits = look_up(launcher, letters, 1, false);
        values += (traits & OPTION_TAKES_ONE) != 0;
        if (!traits || values > 2)
            return 0;
        all |= traits;
    }
    return all ? taking(all, OPTION_TAKES_NONE << values) : 0;
}

static unsigned read_name(const struct launcher *launcher, const char *word)
{
    const char *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    unsigned traits = look_up(launcher, name, length, false);
    if (traits)
        return traits;
    bool is_long = word[1] == '-';
    if (has_syntax(launcher, "getopt") ? is_long : has_syntax(launcher, "abbreviations") && word[2])
        traits = look_up(launcher, name, length, true);
    if (!traits && !is_long && has_syntax(launcher, "bundles"))
        traits = read_bundle(launcher, name);
    if (traits)
        return traits | OPTION_IS_SHORTENED;
    unsigned most = launcher->two_values.count && !name[length] ? OPTION_TAKES_TWO : 0;
    return OPTION_IS_UNKNOWN | OPTION_TAKES_NONE | OPTION_TAKES_ONE | most;
}

struct launcher_option launcher_option_read(const struct launcher *launcher, char *const *words)
{
    const char *word = words[0], *equals = strchr(word, '=');
    if (word[1] && word[1] != '-' && has_syntax(launcher, "getopt")) {
        struct launcher_option letters = read_getopt_letters(launcher, word + 1);
        if (letters.traits)
            return letters;
    }
    struct launcher_option option = {read_name(launcher, word), equals ? equals + 1 : NULL};
    unsigned counts = option.traits & OPTION_TAKES_ANY;
    // Hydra takes "-env NAME=VALUE" for "-env NAME VALUE".
    const char *first_value = option.attached ?: words[1];
    if (counts == OPTION_TAKES_TWO && first_value && strchr(first_value, '='))
        counts = OPTION_TAKES_ONE;
    if (option.attached)
        counts = counts >> 1 ?: OPTION_TAKES_NONE;
    option.traits = taking(option.traits, counts);
    return option;
}
