// Finds the command that the first argument names, and runs it.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/large_stack.h"
#include "base/report_request.h"
#include "catalog/names.h"
#include "cli/commands.h"
#include "cli/diverted.h"
#include "cli/options.h"
#include "cli/own_collector.h"
#include "cli/progress.h"
#include "launch/copied.h"
#include "loader/diversion.h"

static const struct command {
    const char *name;
    const char *summary;
    int (*function)(int argc, char **argv);
} commands[] = {
#define X(name, summary) {#name, summary, command_##name},
    COMMANDS(X)
#undef X
};

static const struct command_line line = {.name = "fathom", .usage_status = EXIT_USAGE};

static void print_help(FILE *out)
{
    (void)fputs("Usage: fathom COMMAND [OPTION]...\n"
                "Tells how fast a program runs, why, and which line to change.\n\n",
                out);
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++)
        (void)fprintf(out, "  %-9s%s\n", command->name, command->summary);
    (void)fputs("\nStart with 'fathom run ./program'. 'fathom COMMAND --help' gives a command's\n"
                "options, and 'fathom --version' the version.\n",
                out);
}

static _Noreturn void reject(const char *word)
{
    if (word[0] == '-')
        options_reject(&line, "unknown option '%s'", word);
    if (strchr(word, '/'))
        options_reject(&line, "unknown command '%s'; to measure a program, put 'run' before it",
                       word);
    const char *names[COUNT_OF(commands)];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i] = commands[i].name;
    const name_list known = {.items = names, .count = COUNT_OF(names)};
    exit(command_fail(name_unknown("command", word, &known), EXIT_USAGE));
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_help(stdout);
        return 0;
    }
    if (argc == 3 && strcmp(word, OWN_COLLECTOR_OPTION) == 0)
        return own_collector_serve(argv[2], NULL);
    if (argc > 3 && strcmp(word, DIVERSION_OPTION) == 0)
        return diverted_main(argv[2], argc - 3, argv + 3);
    if (strcmp(word, "--version") == 0) {
        puts("fathom " FATHOM_VERSION);
        return 0;
    }
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++)
        if (strcmp(word, command->name) == 0)
            return command->function(argc - 1, argv + 1);
    reject(word);
}

int main(int argc, char **argv)
{
    copied_return_to_installation("fathom", argv);
    int status = large_stack_run(dispatch, argc, argv);
    progress_end();
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail(error_from_errno(errno, "cannot write the output"), 1);
    return status;
}
