// fathom list: the sets, events and metrics, and which of them work here.
#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "render/capabilities.h"
#include "sources/survey.h"

enum {
    OPTION_JSON = 256
};

static const struct command_line line = {
    .name = "fathom list",
    .help = "Usage: fathom list [sets|events|metrics|native] [TEXT] [OPTION]...\n"
            "Lists what -s and -e take and what reports show, and tries which of it works on\n"
            "this machine. `native` is this CPU's own events, which are otherwise left out\n"
            "unless TEXT is given. TEXT keeps what has it in its name or description.\n"
            "\n"
            "  -v, --verbose  show formulas and the members of sets\n"
            "  --json         print one JSON object\n\n"
            "Examples:\n"
            "  fathom list sets\n"
            "  fathom list -v cache\n",
    .short_options = "v",
    .long_options = (const struct option[]){{"json", no_argument, NULL, OPTION_JSON},
                                            {"verbose", no_argument, NULL, 'v'},
                                            {0}},
    .usage_status = EXIT_USAGE,
};

static const struct topic {
    const char *word;
    const char *key;
    const char *title;
    survey_function *survey;
} topics[] = {
    {"sets", "sets", "Event sets, for -s", survey_sets},
    {"events", "quantities", "Quantities, for -e", survey_quantities},
    {"events", "events", "The kernel's events, for -e", survey_generic_events},
    {"events", "power_events", "HPM's POWER events, for -e", survey_power_events},
    {"events", "papi_presets", "PAPI's presets, for -e", survey_papi_presets},
    {"metrics", "metrics", "Metrics", survey_metrics},
    {"native", "native_events", "This CPU's events, for -e", survey_native_events},
};

struct request {
    const char *word; // or NULL
    const char *text; // or NULL
    bool json;
    bool verbose;
};

static struct request parse(int argc, char **argv)
{
    struct request request = {0};
    for (int option; (option = options_next(&line, argc, argv)) != -1;)
        *(option == OPTION_JSON ? &request.json : &request.verbose) = true;
    for (size_t i = 0; i < COUNT_OF(topics) && optind < argc && !request.word; i++)
        if (strcmp(argv[optind], topics[i].word) == 0)
            request.word = argv[optind++];
    if (argc - optind > 1)
        options_reject(&line, "expected sets, events, metrics or native, and one text at most");
    request.text = argv[optind];
    return request;
}

static bool is_wanted(const struct request *request, const struct topic *topic)
{
    if (request->word)
        return strcmp(request->word, topic->word) == 0;
    return request->text || topic->survey != survey_native_events;
}

static void keep_matches(capability_list *capabilities, const char *text)
{
    size_t kept = 0;
    array_for_each (capability, capabilities)
        if (strcasestr(capability->name, text) || strcasestr(capability->description, text))
            capabilities->items[kept++] = *capability;
    capabilities->count = kept;
}

static struct error *list(const struct request *request, const struct catalog *catalog)
{
    CLEANUP(survey_deinit) struct survey survey;
    TRY(survey_init(&survey, catalog));
    struct capability_group groups[COUNT_OF(topics)];
    size_t count = 0, found = 0;
    for (const struct topic *topic = topics; topic < topics + COUNT_OF(topics); topic++) {
        if (!is_wanted(request, topic))
            continue;
        struct capability_group *group = &groups[count++];
        *group = (struct capability_group){.key = topic->key, .title = topic->title};
        topic->survey(&survey, &group->capabilities);
        keep_matches(&group->capabilities, request->text ?: "");
        found += group->capabilities.count;
    }

    CLEANUP(page_deinit)
    struct page page = {.out = stdout, .bold = terminal_allows_bold(stdout)};
    if (request->json)
        render_capabilities_json(groups, count, stdout);
    else
        render_capabilities(&page, groups, count, request->verbose);
    for (size_t i = 0; i < count; i++)
        array_deinit(&groups[i].capabilities);
    if (found || request->json)
        return NULL;
    return request->text ? error_create("nothing matches '%s'", request->text)
                         : error_create("no names are known for this CPU's events");
}

int command_list(int argc, char **argv)
{
    struct request request = parse(argc, argv);
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    struct error *error = catalog_load(&catalog) ?: list(&request, catalog);
    return error ? command_fail(error, EXIT_FAILURE) : 0;
}
