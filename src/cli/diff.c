// fathom diff: compares two profiles, and judges rules on what changed.
#include <errno.h>

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/comparing.h"
#include "cli/profile_operand.h"
#include "cli/progress.h"
#include "render/compare/compare.h"

static const struct command_line line = {
    .name = "fathom diff",
    .help = "Usage: fathom diff BEFORE AFTER [OPTION]...\n"
            "Compares the totals, regions, functions, call sites and set-up of two runs,\n"
            "the largest change first.\n"
            "\n"
            "  --fail-if RULE    exit with 1 if the rule is met, and 2 if it cannot be "
            "judged\n" COMPARING_HELP "\n"
            "A rule is about a change, in percent or in the quantity's unit. It may start\n"
            "with region:LABEL:, function:NAME:, module:FILE: or operation:NAME:. Counts\n"
            "leave spin-waiting out. For a gate on them, measure with run --repeatable.\n"
            "\n"
            "Examples:\n"
            "  fathom diff old.fathom new.fathom --fail-if 'instructions>+2%'\n"
            "  fathom diff old.fathom new.fathom --fail-if 'region:solve:flops>+0'\n"
            "  fathom diff old.fathom new.fathom --fail-if 'load_balance<-0.05' --markdown\n",
    .short_options = "n:",
    .long_options =
        (const struct option[]){
            COMPARING_OPTIONS,
            {"fail-if", required_argument, NULL, COMPARING_OWN},
            {0},
        },
    .usage_status = EXIT_USAGE,
};

static void rule_list_deinit(rule_list *rules)
{
    array_deinit(rules);
}

static bool take_rule(rule_list *rules, const char *text, struct page *page)
{
    size_t mistake;
    struct error *error = rule_parse(text, &page->arena, array_push(rules), &mistake);
    if (!error)
        return true;
    command_fail(error_wrap(error, "bad rule"), EXIT_USAGE);
    size_t column = text_columns(page_printable(page, page_text(page, "%.*s", (int)mistake, text)));
    (void)fprintf(stderr, "  %s\n  %*s^\n", page_printable(page, text), (int)column, "");
    return false;
}

// Whoever redirects the report still needs to see why the command failed.
static int conclude(const struct diff *diff, const rule_list *rules, struct page *page)
{
    enum outcome_of_rule worst = RULE_NOT_MET;
    bool is_seen = isatty(STDOUT_FILENO);
    if (rules->count && !is_seen)
        array_for_each (warning, &diff->comparison.warnings)
            command_fail(error_create("warning: %s", *warning), 0);
    array_for_each (rule, rules) {
        worst = MAX_OF(worst, rule->outcome);
        if (rule->outcome != RULE_NOT_MET && !is_seen)
            command_fail(error_create("%s", render_rule(page, rule)), 0);
    }
    const char *suggestion = rules_suggestion(rules, diff);
    if (worst == RULE_MET && suggestion && !is_seen)
        command_fail(error_create("%s", suggestion), 0);
    return (int)worst;
}

int command_diff(int argc, char **argv)
{
    CLEANUP(comparing_output_deinit) struct comparing_output output = comparing_output_default();
    CLEANUP(rule_list_deinit) rule_list rules = {0};
    struct page *page = &output.document.page;
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        if (option != COMPARING_OWN)
            comparing_take_option(&output, &line, option);
        else if (!take_rule(&rules, optarg, page))
            return EXIT_USAGE;
    }
    if (argc - optind != 2)
        options_reject(&line, "name two profiles%s",
                       argc - optind > 2 && rules.count ? ", and put --fail-if before each rule"
                                                        : "");

    profile_operands_resolve(argv + optind, 2);
    progress_begin("comparing the profiles");
    CLEANUP(analysis_list_deinit) analysis_list runs = {0};
    struct error *error = analysis_list_read(&runs, argv + optind, 2);
    if (error)
        return command_fail(error, RULE_NOT_JUDGED);
    CLEANUP(diff_deinit) struct diff diff;
    diff_init(&diff, runs.items[BEFORE], runs.items[AFTER]);
    array_for_each (rule, &rules)
        rule_judge(rule, &diff);
    progress_yield_to(stdout);
    if (output.is_json)
        render_diff_json(&diff, &rules, stdout);
    else
        render_diff(&diff, &rules, &output.document);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return conclude(&diff, &rules, page);
    // The usual status of a failure would say that a rule was met.
    clearerr(stdout);
    return command_fail(error_from_errno(errno, "cannot write the output"), RULE_NOT_JUDGED);
}
