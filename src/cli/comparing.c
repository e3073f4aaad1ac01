#include "cli/comparing.h"

#include "cli/terminal.h"

enum {
    DEFAULT_ROWS = 12
};

struct comparing_output comparing_output_default(void)
{
    struct page page = {
        .out = stdout, .width = terminal_width(stdout), .bold = terminal_allows_bold(stdout)};
    return (struct comparing_output){.document = {.page = page, .rows = DEFAULT_ROWS}};
}

void comparing_output_deinit(struct comparing_output *output)
{
    page_deinit(&output->document.page);
}

void comparing_take_option(struct comparing_output *output, const struct command_line *line,
                           int option)
{
    if (option == 'n' || option == COMPARING_ALL)
        output->document.rows = option == 'n' ? options_rows(line, optarg) : SIZE_MAX;
    output->is_json |= option == COMPARING_JSON;
    output->document.is_markdown |= option == COMPARING_MARKDOWN;
    if (output->is_json && output->document.is_markdown)
        options_reject(line, "give only one of --json and --markdown");
}
