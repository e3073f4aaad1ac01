#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/printable.h"
#include "cli/progress.h"

int command_fail(struct error *error, int status)
{
    progress_end();
    CLEANUP_FREE char *message = printable_copy(error->message);
    (void)fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
    error_destroy(error);
    return status;
}

void options_reject(const struct command_line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *mistake = text_format_list(format, arguments);
    va_end(arguments);
    struct error *error = error_create("%s; see '%s --help'", mistake, line->name);
    free(mistake);
    exit(command_fail(error, line->usage_status));
}

void options_check(const struct command_line *line, struct error *error)
{
    if (error)
        exit(command_fail(error, line->usage_status));
}

static int next_with_help(const struct command_line *line, int argc, char **argv)
{
    ARRAY(struct option) options = {0};
    for (const struct option *option = line->long_options; option && option->name; option++)
        *array_push(&options) = *option;
    *array_push(&options) = (struct option){.name = "help", .val = 'h'};
    array_push(&options);

    bool in_order = line->short_options[0] == '+';
    CLEANUP_FREE char *letters =
        text_format("%s:h%s", in_order ? "+" : "", line->short_options + in_order);
    int option = getopt_long(argc, argv, letters, options.items, NULL);
    array_deinit(&options);
    return option;
}

int options_next(const struct command_line *line, int argc, char **argv)
{
    int before = optind;
    int option = next_with_help(line, argc, argv);
    if (option == 'h')
        exit(fputs(line->help, stdout) < 0 ? line->usage_status : 0);
    if (option == ':')
        options_reject(line, "%s needs a value", argv[optind - 1]);
    if (option != '?')
        return option;
    const char *word = argv[optind - 1];
    if (optind == before || strncmp(word, "--", 2) != 0)
        options_reject(line, "unknown option -%c", optopt);
    if (optopt)
        options_reject(line, "%.*s takes no value", (int)strcspn(word, "="), word);
    options_reject(line, "unknown option %s", word);
}

double options_seconds(const struct command_line *line, const char *option, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.01 && seconds <= 86400))
        options_reject(line, "%s takes seconds from 0.01 to 86400, such as 0.5, not '%s'", option,
                       text);
    return seconds;
}

size_t options_rows(const struct command_line *line, const char *text)
{
    char *end;
    size_t rows = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || rows == 0)
        options_reject(line, "the number of rows must be 1 or more, not '%s'", text);
    return rows;
}
