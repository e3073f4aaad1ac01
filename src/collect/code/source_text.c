#include "collect/code/source_text.h"

#include <fnmatch.h>

#include "base/text.h"

enum {
    LONGEST_RAW_DELIMITER = 16
};

enum source_language source_language_of(const char *path)
{
    if (fnmatch("*.@(f|for|f77|ftn)", path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
        return LANGUAGE_FIXED_FORTRAN;
    return fnmatch("*.f[0-9][0-9]", path, FNM_CASEFOLD) == 0 ? LANGUAGE_FORTRAN : LANGUAGE_C;
}

static const char *after(const char *text, const char *end)
{
    const char *found = strstr(text, end);
    return found ? found + strlen(end) : strchr(text, '\0');
}

// Up to `end`, or the end of a line that no backslash continues.
static const char *skip_to(const char *at, char end)
{
    while (*at && *at != '\n' && *at != end)
        at += starts_with(at, "\\\r\n") ? 3 : at[0] == '\\' && at[1] ? 2 : 1;
    return at;
}

static const char *skip_raw_string(const char *quote)
{
    size_t length = strcspn(quote + 1, "(\"\n");
    char end[LONGEST_RAW_DELIMITER + 3] = ")";
    if (length > LONGEST_RAW_DELIMITER)
        return quote + 1;
    memcpy(end + 1, quote + 1, length);
    end[length + 1] = '"';
    return after(quote, end);
}

static const char *skip_word(const char *start)
{
    const char *at = start;
    while (is_word_character(*at) || (*at == '\'' && isdigit((unsigned char)*start)))
        at++;
    return *at == '"' && at[-1] == 'R' ? skip_raw_string(at) : at;
}

const char *c_token_end(const char *at)
{
    if (*at == '#' || (at[0] == '/' && at[1] == '/'))
        return skip_to(at, '\n');
    if (at[0] == '/' && at[1] == '*')
        return after(at + 2, "*/");
    if (*at == '"' || *at == '\'') {
        const char *end = skip_to(at + 1, *at);
        return end + (*end == *at);
    }
    return is_word_character(*at) ? skip_word(at) : at + 1;
}
