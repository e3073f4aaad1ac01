// psprocess: shows, combines and splits PerfSuite's XML reports.
#include <errno.h>
#include <glob.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "cli/options.h"
#include "older/perfsuite/text.h"

enum {
    OPTION_EXTRACT = 256,
    OPTION_GLOB,
};

static const struct command_line line = {
    .name = "psprocess",
    .help = "Usage: psprocess [OPTION]... FILE...\n"
            "Shows the XML reports of psrun, libpshwpc and PerfSuite, with derived metrics.\n"
            "\n"
            "  -o, --output FILE        write there, and not to standard output\n"
            "  -x, --xml                write XML, with the metrics added\n"
            "  -c, --combine            join the reports into one XML file, whose statistics\n"
            "                           psprocess then shows\n"
            "      --extract            split such a file into FILE.N.xml, or with -o PREFIX\n"
            "                           into PREFIX.N.xml\n"
            "  -m, --metrics FILE       take the metrics from a file of PerfSuite's\n"
            "  -b, --brief              leave out the machine, and all but five rows of a profile\n"
            "  -t, --threshold PERCENT  leave out a profile's rows below this share\n"
            "      --glob PATTERN       also read the files that match, however many\n"
            "\n"
            "Examples:\n"
            "  psprocess solver.1234.xml\n"
            "  psprocess -c solver.*.xml | psprocess -\n",
    .short_options = "o:xcm:bt:",
    .long_options =
        (const struct option[]){
            {"output", required_argument, NULL, 'o'},
            {"xml", no_argument, NULL, 'x'},
            {"combine", no_argument, NULL, 'c'},
            {"metrics", required_argument, NULL, 'm'},
            {"brief", no_argument, NULL, 'b'},
            {"threshold", required_argument, NULL, 't'},
            {"extract", no_argument, NULL, OPTION_EXTRACT},
            {"glob", required_argument, NULL, OPTION_GLOB},
            {0},
        },
    .usage_status = EXIT_USAGE,
};

struct request {
    struct arena arena;
    name_list files;
    const char *output;
    const char *metrics_file;
    bool as_xml, combines, extracts;
    struct catalog *catalog;
    struct metrics metrics;
    struct text_options text;
    ARRAY(xmlDoc *) documents;
};

static double percent_of(const char *text)
{
    char *end;
    double percent = strtod(text, &end);
    if (end == text || *end || !(percent >= 0 && percent <= 100))
        options_reject(&line, "-t takes a number from 0 to 100, not '%s'", text);
    return percent;
}

static void add_matches(struct request *request, const char *pattern)
{
    glob_t matches;
    if (glob(pattern, 0, NULL, &matches) != 0)
        options_reject(&line, "no file matches '%s'", pattern);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        *array_push(&request->files) = arena_format(&request->arena, "%s", matches.gl_pathv[i]);
    globfree(&matches);
}

static void parse(struct request *request, int argc, char **argv)
{
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        request->output = option == 'o' ? optarg : request->output;
        request->metrics_file = option == 'm' ? optarg : request->metrics_file;
        request->as_xml |= option == 'x';
        request->combines |= option == 'c';
        request->extracts |= option == OPTION_EXTRACT;
        request->text.brief |= option == 'b';
        if (option == 't')
            request->text.least_percent = percent_of(optarg);
        if (option == OPTION_GLOB)
            add_matches(request, optarg);
    }
    while (optind < argc)
        *array_push(&request->files) = argv[optind++];
    if (!request->files.count)
        options_reject(&line, "name a report, or - for standard input");
    if (request->extracts && (request->combines || request->files.count > 1))
        options_reject(&line, "--extract takes one file, and no -c");
    array_for_each (file, &request->files) {
        if (request->output && !request->extracts && is_same_file(*file, request->output))
            options_reject(&line, "the output would replace the report %s", *file);
    }
}

static bool is_report(const xmlNode *node)
{
    return xml_is(node, "hwpcreport") || xml_is(node, "hwpcprofilereport");
}

static bool holds_reports(const xmlNode *node)
{
    return xml_is(node, "multihwpcreport") || xml_is(node, "multihwpcprofilereport");
}

typedef ARRAY(xmlNode *) node_list;

static struct error *read_reports(struct request *request, const char *path, node_list *reports)
{
    xmlDoc *document;
    TRY(xml_read(path, &document));
    *array_push(&request->documents) = document;
    xmlNode *root = xmlDocGetRootElement(document);
    size_t first = reports->count;
    if (is_report(root))
        *array_push(reports) = root;
    xml_for_each (node, holds_reports(root) ? root : NULL) {
        if (is_report(node))
            *array_push(reports) = node;
    }
    if (reports->count == first)
        return xml_error_at(
            root, error_create("%s is no report of PerfSuite's, and holds none", root->name));
    for (size_t i = first; i < reports->count; i++) {
        const xmlNode *report = reports->items[i];
        if (strcasecmp(xml_attribute(report, "mode", &request->arena) ?: "", "profile") == 0)
            return xml_error_at(report, error_create("its samples are not mapped to source lines; "
                                                     "`fathom run` takes a new profile"));
    }
    return NULL;
}

static struct error *add_metrics(struct request *request, xmlNode *report)
{
    CLEANUP(counts_deinit) struct counts counts = {0};
    TRY(counts_read(&counts, report));
    xmlNode *earlier = xml_find(report, "metrics");
    xmlUnlinkNode(earlier);
    xmlFreeNode(earlier);
    xmlNode *all = xml_add(report, "metrics");
    reading_list metrics = metrics_evaluate(&request->metrics, &counts);
    array_for_each (metric, &metrics) {
        const char *reason = metric->reading.reason;
        xmlNode *node = reason ? xml_set(xml_add(all, "metric"), "reason", reason)
                               : xml_add_text(all, "metric", "%.9Lg", metric->reading.value);
        xml_set(node, "name", metric->name);
    }
    array_deinit(&metrics);
    return NULL;
}

static struct error *put_xml(struct request *request, const node_list *reports, FILE *out)
{
    const xmlNode *head = reports->items ? reports->items[0] : NULL;
    bool are_counts = xml_is(head, "hwpcreport");
    xmlNode *all = xml_create(are_counts ? "multihwpcreport" : "multihwpcprofilereport");
    *array_push(&request->documents) = all->doc;
    xml_set(xml_set(all, "version", "1.0"), "generator", "psprocess (fathom " FATHOM_VERSION ")");
    array_for_each (report, reports) {
        if (xml_is(*report, "hwpcreport") != are_counts)
            return xml_error_at(*report, error_create("counts and profiles cannot be combined"));
        if (are_counts && request->as_xml)
            TRY(add_metrics(request, *report));
        xml_add_copy(all, *report);
    }
    CLEANUP(xml_cleanup) xmlDoc *first = xml_document_of(head);
    xml_write(request->combines || reports->count > 1 ? all->doc : first, out);
    return NULL;
}

static struct error *put_text(const struct request *request, const node_list *reports, FILE *out)
{
    array_for_each (item, reports) {
        const xmlNode *report = *item;
        bool is_combined = xml_is(report->parent, "multihwpcreport");
        if (is_combined && item > reports->items && item[-1]->parent == report->parent)
            continue;
        if (item > reports->items)
            fputc('\n', out);
        if (is_combined)
            TRY(text_many_counts(out, report->parent, &request->text));
        else
            TRY((xml_is(report, "hwpcreport") ? text_counts : text_profile)(out, report,
                                                                            &request->text));
    }
    return NULL;
}

static struct error *save(const char *path, const char *text, size_t size)
{
    FILE *file = path ? fopen(path, "we") : stdout;
    bool written = file && fwrite(text, 1, size, file) == size;
    if (!file || (path ? fclose(file) : fflush(file)) != 0 || !written)
        return error_from_errno(errno, "cannot write %s", path ?: "the output");
    return NULL;
}

// Nothing is written unless all can be.
static struct error *put(struct request *request, const node_list *reports, const char *path)
{
    CLEANUP_FREE char *text = NULL;
    size_t size = 0;
    FILE *out = memory_checked(open_memstream(&text, &size));
    bool as_xml = request->as_xml || request->combines || request->extracts;
    struct error *error = as_xml ? put_xml(request, reports, out) : put_text(request, reports, out);
    fclose(out);
    return error ?: save(path, text, size);
}

static struct error *extract(struct request *request, const node_list *reports)
{
    const char *prefix = request->output ?: basename(request->files.items[0]);
    const char *dot = strrchr(prefix, '.');
    size_t length = dot && strcasecmp(dot, ".xml") == 0 ? (size_t)(dot - prefix) : strlen(prefix);
    for (size_t i = 0; i < reports->count; i++)
        TRY(put(request, &(node_list){.items = &reports->items[i], .count = 1},
                arena_format(&request->arena, "%.*s.%zu.xml", (int)length, prefix, i)));
    return NULL;
}

static struct error *process(struct request *request, node_list *reports)
{
    TRY(catalog_load(&request->catalog));
    TRY(metrics_load(&request->metrics, request->metrics_file));
    request->text.catalog = request->catalog;
    request->text.metrics = &request->metrics;
    array_for_each (file, &request->files)
        TRY(read_reports(request, *file, reports));
    return request->extracts ? extract(request, reports) : put(request, reports, request->output);
}

int main(int argc, char **argv)
{
    // Both last until the exit.
    static struct request request;
    static node_list reports;
    parse(&request, argc, argv);
    struct error *error = process(&request, &reports);
    return error ? command_fail(error, EXIT_FAILURE) : 0;
}
