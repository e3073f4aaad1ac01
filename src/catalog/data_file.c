#include "catalog/data_file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "catalog/names.h"

enum {
    LARGEST_FILE = 256 * 1024,
    LONGEST_VALUE = 8 * 1024,
};

static const char blanks[] = " \t";

struct parser {
    struct arena *arena;
    data_section_handler *handle;
    void *context;
    struct data_section section; // `kind` is NULL before the first
    unsigned line;
};

static char *unquote(char *value)
{
    char *close = *value == '"' ? strchr(value + 1, '"') : NULL;
    if (!close || close[1])
        return value;
    *close = '\0';
    return value + 1;
}

static struct error *end_section(struct parser *parser)
{
    struct error *error = NULL;
    if (parser->section.kind)
        error = parser->handle(parser->context, &parser->section);
    parser->section.entries.count = 0;
    return error;
}

static struct error *parse_heading(struct parser *parser, char *line)
{
    char *close = strchr(line, ']');
    if (!close || close[1])
        return error_create("a heading is [KIND NAME], alone on its line");
    *close = '\0';
    char *rest;
    parser->section.line = parser->line;
    parser->section.kind = strtok_r(line + 1, blanks, &rest);
    parser->section.name = strtok_r(NULL, blanks, &rest);
    if (!parser->section.name || strtok_r(NULL, blanks, &rest))
        return error_create("a heading has two words, such as [metric flops_per_load]");
    return NULL;
}

static struct error *continue_value(struct parser *parser, const char *line)
{
    struct data_entry *last = &parser->section.entries.items[parser->section.entries.count - 1];
    if (strlen(last->value) > LONGEST_VALUE)
        return error_create("the value of '%s' is longer than %d bytes", last->key, LONGEST_VALUE);
    last->value = arena_format(parser->arena, "%s%s%s", last->value, *last->value ? " " : "", line);
    return NULL;
}

static struct error *parse_entry(struct parser *parser, char *line, bool indented)
{
    if (!parser->section.kind)
        return error_create("expected a heading, such as [metric flops_per_load]");
    char *equals = line;
    while (isalnum((unsigned char)*equals) || (*equals && strchr("_ \t", *equals)))
        equals++;
    if (*equals != '=' || equals == line) {
        if (!indented || parser->section.entries.count == 0)
            return error_create("expected KEY = VALUE; indent a line that continues a value");
        return continue_value(parser, line);
    }
    *equals = '\0';
    const char *key = text_trim(line, blanks);
    const struct data_entry *earlier = data_section_find(&parser->section, key);
    if (earlier)
        return error_create("'%s' was already given on line %u", key, earlier->line);
    *array_push(&parser->section.entries) = (struct data_entry){
        .key = key, .value = unquote(text_trim(equals + 1, blanks)), .line = parser->line};
    return NULL;
}

// Cuts off the comment. Tabs become blanks.
static struct error *clean_line(char *line)
{
    for (char *c = line; *c; c++) {
        if (*c == '#' && (c == line || c[-1] == ' ')) {
            *c = '\0';
            break;
        }
        if (*c == '\t')
            *c = ' ';
        if (iscntrl((unsigned char)*c))
            return error_create("control character 0x%02x", *c);
    }
    return NULL;
}

static struct error *parse_line(struct parser *parser, char *line)
{
    TRY(data_error_at(&parser->section, parser->line, clean_line(line)));
    bool indented = *line == ' ';
    line = text_trim(line, blanks);
    if (*line == '\0' || *line == ';')
        return NULL;
    if (*line != '[')
        return data_error_at(&parser->section, parser->line, parse_entry(parser, line, indented));
    TRY(end_section(parser));
    return data_error_at(&parser->section, parser->line, parse_heading(parser, line));
}

char *data_next_line(char **text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *line = *text, *end = line + strcspn(line, "\r\n");
    if (!*line)
        return NULL;
    *text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
    *end = '\0';
    for (char *c = line; (c = strstr(c, "\xc2\xa0"));)
        *(char *)memmove(c, c + 1, strlen(c)) = ' ';
    size_t mark = strlen(byte_order_mark);
    return strncmp(line, byte_order_mark, mark) == 0 ? line + mark : line;
}

static struct error *parse_text(struct parser *parser, char *text)
{
    parser->line = 1;
    for (char *line; (line = data_next_line(&text)); parser->line++)
        TRY(parse_line(parser, line));
    return end_section(parser);
}

struct error *data_files_parse(const data_file_list *files, struct arena *arena,
                               data_section_handler *handle, void *context)
{
    array_for_each (file, files) {
        struct parser parser = {arena, handle, context, .section.path = file->path};
        struct error *error = parse_text(&parser, arena_keep(arena, text_copy(file->text)));
        array_deinit(&parser.section.entries);
        TRY(error);
    }
    return NULL;
}

struct error *data_text_read(const char *path, struct arena *arena, char **result)
{
    CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_from_errno(errno, "cannot open %s", path);
    if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
        return error_create("%s is not a plain file of at most %d KiB", path, LARGEST_FILE / 1024);
    char *text = arena_zeroed(arena, (size_t)status.st_size + 1, 1);
    ssize_t length = read(fd, text, (size_t)status.st_size);
    if (length < 0)
        return error_from_errno(errno, "cannot read %s", path);
    if (strlen(text) != (size_t)length)
        return error_create("%s is not UTF-8 text; save it as UTF-8", path);
    *result = text;
    return NULL;
}

static struct error *read_file(const char *path, struct arena *arena, data_file_list *files)
{
    char *text = NULL;
    TRY(data_text_read(path, arena, &text));
    *array_push(files) = (struct data_file){path, text};
    return NULL;
}

// Editors' lock and swap files start with a dot.
static int is_data_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcasecmp(suffix, ".ini") == 0;
}

struct error *data_folder_read(const char *folder, struct arena *arena, data_file_list *files)
{
    CLEANUP_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_data_file, alphasort);
    if (count < 0)
        return errno == ENOENT ? NULL : error_from_errno(errno, "cannot list %s", folder);
    struct error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error =
                read_file(arena_format(arena, "%s/%s", folder, entries[i]->d_name), arena, files);
        free(entries[i]);
    }
    return error;
}

const struct data_entry *data_section_find(const struct data_section *section, const char *key)
{
    array_for_each (entry, &section->entries)
        if (strcmp(entry->key, key) == 0)
            return entry;
    return NULL;
}

const char *data_section_text(const struct data_section *section, const char *key,
                              const char *otherwise)
{
    const struct data_entry *entry = data_section_find(section, key);
    return entry ? entry->value : otherwise;
}

struct error *data_section_number(const struct data_section *section, const char *key, double most,
                                  double *number)
{
    const struct data_entry *entry = data_section_find(section, key);
    if (!entry)
        return NULL;
    char *end;
    *number = strtod(entry->value, &end);
    if (end > entry->value && !*end && *number >= 0 && *number <= most)
        return NULL;
    return data_error_at(section, entry->line,
                         error_create("'%s' takes a number from 0 to %.0f", key, most));
}

struct error *data_section_check_keys(const struct data_section *section, const char *const *keys)
{
    name_list known = {.items = (const char **)keys};
    while (keys[known.count])
        known.count++;
    array_for_each (entry, &section->entries)
        if (!name_list_contains(&known, entry->key))
            return data_error_at(section, entry->line, name_unknown("key", entry->key, &known));
    return NULL;
}
