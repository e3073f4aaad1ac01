// A secret is known by its name or by its place in a URL, never by how it looks. A command line is
// read word by word, since "--token x" makes the next word a secret. Within a word, a secret
// follows "NAME=" or "NAME:". A word with blanks may be a command line itself, as after `sh -c`, so
// it is split as a shell would split it and read in the same way, to any depth of quoting.
// Where the end of a secret is in doubt, too much is hidden rather than too little.
#include "base/secrets.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

#define BLANKS " \t\r\n"
#define SHELL_OPERATORS ";&|()<>`"

enum {
    DEEPEST_QUOTING = 16,
    LONGEST_NAME_PART = 63,
    SHORTEST_TOKEN = 20,
};

// These patterns apply to each part of a name in lower case: "dbPassword2" has "db" and "password".
static const char *const secret_parts[] = {
    "*password",  "passwords",   "*passwd", "*passphrase", "*passcode",     "*pass",
    "*pwd",       "pw",          "*token",  "*secret",     "secrets",       "*key",
    "credential", "credentials", "cred",    "creds",       "authorization", "auth",
    "bearer",     "cookie",      NULL,
};
// Ordinary words that end like one of those.
static const char *const innocent_parts[] = {
    "monkey",    "donkey",  "turkey",     "hockey",  "jockey",  "whiskey", "lackey",   "hotkey",
    "turnkey",   "sortkey", "wckey",      "bypass",  "compass", "lowpass", "highpass", "bandpass",
    "multipass", "onepass", "singlepass", "twopass", "npass",   "oldpwd",  NULL,
};
// A name that ends in one of these tells about a secret without holding it, as "--key-file" does.
static const char *const describing_parts[] = {
    "file",   "files", "path",  "dir",    "size",     "length", "len",   "bits",
    "count",  "limit", "type",  "format", "name",     "column", "field", "frame",
    "frames", "range", "stdin", "fd",     "interval", "method", "mode",  NULL,
};

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

// A pattern can have a * only at its start. Compilers record thousands of flags in a large library,
// for which fnmatch would be slow.
static bool is_among(const char *part, const char *const *patterns)
{
    while (*patterns &&
           !(**patterns == '*' ? ends_with(part, *patterns + 1) : !strcmp(part, *patterns)))
        patterns++;
    return *patterns;
}

// A part is a run of letters. A capital begins a new one in "apiKey" and in "APIKey".
static size_t part_length(const char *at, const char *end)
{
    const unsigned char *letters = (const unsigned char *)at;
    size_t length = 0, most = (size_t)(end - at);
    for (; length < most && isalpha(letters[length]); length++) {
        bool starts_word = length + 1 < most && islower(letters[length + 1]);
        if (length && isupper(letters[length]) && (islower(letters[length - 1]) || starts_word))
            break;
    }
    return length;
}

enum name_kind {
    NAME_INNOCENT,
    NAME_HAS_SECRET_PART,
    NAME_ENDS_IN_SECRET,
};

static enum name_kind classify_name(const char *name, const char *end)
{
    enum name_kind kind = NAME_INNOCENT;
    char part[LONGEST_NAME_PART + 1] = "", previous[LONGEST_NAME_PART + 1] = "";
    for (const char *at = name; at < end;) {
        size_t length = part_length(at, end), kept = MIN_OF(length, (size_t)LONGEST_NAME_PART);
        at += MAX_OF(length, (size_t)1);
        if (!length)
            continue;
        memcpy(previous, part, sizeof part);
        for (size_t i = 0; i < kept; i++)
            part[i] = (char)tolower((unsigned char)(at - kept)[i]);
        part[kept] = '\0';
        CLEANUP_FREE char *joined = text_format("%s%s", previous, part); // "passWord", "low-pass"
        if (is_among(joined, innocent_parts) || is_among(part, innocent_parts))
            continue;
        if (is_among(part, secret_parts) && strcmp(previous, "no") != 0)
            kind = NAME_ENDS_IN_SECRET;
        else if (kind == NAME_ENDS_IN_SECRET && strcmp(joined, "password") != 0)
            kind = NAME_HAS_SECRET_PART;
    }
    return is_among(part, describing_parts) ? NAME_INNOCENT : kind;
}

bool secrets_in_name(const char *name)
{
    return classify_name(name, name + strlen(name)) != NAME_INNOCENT;
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '-';
}

static size_t name_span(const char *text)
{
    size_t length = 0;
    while (is_name_character(text[length]))
        length++;
    return length;
}

// Copies a text, with replacements at places that are given from left to right.
struct editor {
    const char *copied_to;
    FILE *out;
    char *result;
    size_t size;
};

static void editor_init(struct editor *editor, const char *text)
{
    *editor = (struct editor){.copied_to = text};
    editor->out = memory_checked(open_memstream(&editor->result, &editor->size));
}

static void editor_replace(struct editor *editor, const char *start, const char *end,
                           const char *replacement)
{
    (void)fwrite(editor->copied_to, 1, (size_t)(start - editor->copied_to), editor->out);
    (void)fputs(replacement, editor->out);
    editor->copied_to = end;
}

static char *editor_finish(struct editor *editor)
{
    (void)fputs(editor->copied_to, editor->out);
    (void)fclose(editor->out);
    return memory_checked(editor->result);
}

// Passwords are often not escaped, so one may hold '/' and '@'. `url` follows the "://".
static void hide_url_password(struct editor *editor, const char *url, const char *end)
{
    const char *colon = url, *last_at = NULL;
    while (colon < end && *colon != ':' && *colon != '/')
        colon++;
    bool has_colon = colon < end && *colon == ':' && *url != '[';
    size_t digits = has_colon ? strspn(colon + 1, "0123456789") : 0;
    bool has_password = has_colon && !(digits && colon[1 + digits] == '/');
    for (const char *at = has_password ? colon : url; at < end; at++) {
        if (*at == '/' && (last_at || !has_password))
            break;
        if (*at == '@')
            last_at = at;
    }
    if (last_at && has_password)
        editor_replace(editor, colon + 1, last_at, SECRET_PLACEHOLDER);
    else if (last_at && last_at - url >= SHORTEST_TOKEN) // Git hosts take a token as the user.
        editor_replace(editor, url, last_at, SECRET_PLACEHOLDER);
}

static char *hide_in_urls(const char *text)
{
    struct editor editor;
    editor_init(&editor, text);
    for (const char *mark = strstr(text, "://"), *next; mark; mark = next) {
        const char *url = mark + strlen("://"), *end = url;
        next = strstr(url, "://");
        while (*end && end != next && !isspace((unsigned char)*end))
            end++;
        hide_url_password(&editor, url, end);
    }
    return editor_finish(&editor);
}

// Where the value of the name from `name` to `end` begins, or NULL if it has no secret one.
static const char *secret_value(const char *text, const char *name, const char *end)
{
    const char *sign = end + strspn(end, "\"']");
    sign += strspn(sign, " ");
    if ((*sign != '=' && *sign != ':') || starts_with(sign, "::") || starts_with(sign, "://"))
        return NULL;
    // A colon also follows a file, a host or a user, as in "token.c:12" and "//auth:80".
    bool may_be_place = *sign == ':' && name > text && name[-1] == '/';
    enum name_kind kind = classify_name(name, end);
    if (may_be_place || kind < (*sign == ':' ? NAME_ENDS_IN_SECRET : NAME_HAS_SECRET_PART))
        return NULL;
    return sign + 1 + strspn(sign + 1, " ");
}

// In a list such as "ALL,KEY=a,b,N=2" or a URL's query, a value ends where the next name begins.
static const char *end_of_listed_value(const char *value)
{
    const char *at = value;
    if (*value == '"' || *value == '\'') {
        for (at++; *at && *at != *value; at++)
            at += *at == '\\' && at[1];
        return at + (*at != '\0');
    }
    for (; *at; at++) {
        size_t length = strchr(",;& ", *at) ? name_span(at + 1) : 0;
        if (length && at[1 + length] == '=' && at[2 + length] && at[2 + length] != '=')
            break;
    }
    return at;
}

static char *hide_named_values(const char *text)
{
    struct editor editor;
    editor_init(&editor, text);
    for (const char *at = text; *at;) {
        const char *name = at;
        at += MAX_OF(name_span(name), (size_t)1);
        const char *value = is_name_character(*name) ? secret_value(text, name, at) : NULL;
        if (!value || !*value)
            continue;
        at = name == text ? strchr(value, '\0') : end_of_listed_value(value);
        editor_replace(&editor, value, at, SECRET_PLACEHOLDER);
    }
    return editor_finish(&editor);
}

// What the words of a command line so far say about the next.
struct reader {
    int depth;
    bool expects_secret;
    bool expects_name;   // as after "-genv" and "--mca"
    bool expects_script; // as after "-c"
    bool follows_secret_name;
};

// Extended patterns backtrack, which would take long on a long word.
static bool matches(const char *pattern, const char *word)
{
    char start[LONGEST_NAME_PART + 1];
    snprintf(start, sizeof start, "%s", word);
    return fnmatch(pattern, start, FNM_EXTMATCH) == 0;
}

// Whether the word ends as "password:" does, which a script's blank parts from its value.
static bool ends_in_secret_label(const char *word)
{
    const char *end = strchr(word, '\0'), *sign = end - (end > word), *name = sign;
    while (name > word && is_name_character(name[-1]))
        name--;
    return *sign == ':' && secret_value(word, name, sign);
}

// Takes the quoting off the shell's word at `*at`, and moves past it.
static char *take_shell_word(const char **at)
{
    struct editor editor;
    editor_init(&editor, "");
    const char *c = *at;
    for (char quote = 0; *c && (quote || !strchr(BLANKS SHELL_OPERATORS, *c)); c++) {
        if (*c == '\\' && c[1] && quote != '\'')
            (void)fputc(*++c, editor.out);
        else if (quote ? *c == quote : *c == '"' || *c == '\'')
            quote = (char)(quote ? 0 : *c);
        else
            (void)fputc(*c, editor.out);
    }
    *at = c;
    return editor_finish(&editor);
}

static char *read_word(struct reader *reader, const char *word);

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_QUOTING bounds it.
static char *hide_in_script(const char *script, int depth)
{
    struct reader reader = {.depth = depth};
    struct editor editor;
    editor_init(&editor, script);
    for (const char *at = script; *at;) {
        if (strchr(BLANKS SHELL_OPERATORS, *at) || starts_with(at, "\\\n")) {
            if (strchr(";&|\n", *at))
                reader = (struct reader){.depth = depth};
            at += *at == '\\' ? 2 : 1;
            continue;
        }
        const char *start = at;
        CLEANUP_FREE char *word = take_shell_word(&at);
        CLEANUP_FREE char *hidden = read_word(&reader, word);
        if (strcmp(word, hidden) == 0)
            continue;
        const char *quote = !strpbrk(hidden, BLANKS) ? "" : strchr(hidden, '"') ? "'" : "\"";
        CLEANUP_FREE char *quoted = text_format("%s%s%s", quote, hidden, quote);
        editor_replace(&editor, start, at, quoted);
    }
    return editor_finish(&editor);
}

// NOLINTNEXTLINE(misc-no-recursion)
static char *hide_in_word(const char *word, bool is_script, int depth)
{
    if (depth == DEEPEST_QUOTING)
        return text_copy(SECRET_PLACEHOLDER);
    CLEANUP_FREE char *text = hide_in_urls(word);
    if (!strpbrk(text, BLANKS))
        return hide_named_values(text);
    // Outside a script, the blanks may be part of a value, as in "--password=two words".
    if (!is_script) {
        CLEANUP_FREE char *whole = text;
        text = hide_named_values(whole);
    }
    return hide_in_script(text, depth + 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
static char *read_word(struct reader *reader, const char *word)
{
    const struct reader before = *reader;
    bool is_option = *word == '-', names_next = is_option || before.expects_name;
    bool is_secret_name =
        (names_next || before.depth) && !word[name_span(word)] && secrets_in_name(word);
    // A script's "password = x" is three words.
    bool is_sign = strcmp(word, "=") == 0;
    *reader = (struct reader){
        .depth = before.depth,
        .expects_secret = (is_secret_name && names_next) ||
                          (is_sign && before.follows_secret_name) ||
                          (before.depth && ends_in_secret_label(word)),
        .expects_name = matches("@(-*env|-*mca|set|setenv)", word),
        .expects_script = matches("-*([a-z])c", word),
        .follows_secret_name = is_secret_name,
    };
    // An option that is named like a secret may take no value, as "--ask-pass --verbose" shows.
    bool is_next_option =
        matches("@(-[a-zA-Z]|--*([a-z-])?(=*))", word) || (is_option && reader->expects_secret);
    if (!before.expects_secret || is_sign || is_next_option)
        return hide_in_word(word, before.expects_script, before.depth);
    // "Authorization: Bearer x" has a word between the name and the secret.
    reader->expects_secret |= strcasecmp(word, "bearer") == 0 || strcasecmp(word, "basic") == 0;
    return text_copy(SECRET_PLACEHOLDER);
}

char *secrets_hide(const char *text)
{
    return hide_in_word(text, false, 0);
}

void secrets_hide_in_command(char **words, size_t count)
{
    struct reader reader = {0};
    for (size_t i = 0; i < count; i++) {
        CLEANUP_FREE char *word = words[i];
        words[i] = read_word(&reader, word);
    }
}
