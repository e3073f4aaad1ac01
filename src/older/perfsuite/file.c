#include "older/perfsuite/file.h"

#include "base/cleanup.h"
#include "cli/options.h"
#include "older/perfsuite/text.h"
#include "older/report_file.h"

static void print_xml(const void *document, FILE *out)
{
    xml_write(document, out);
}

static void print_text(const void *text, FILE *out)
{
    fputs(text, out);
}

static struct error *write_text(const xmlDoc *document, const struct catalog *catalog,
                                const char *path)
{
    CLEANUP(metrics_deinit) struct metrics metrics = {0};
    TRY(metrics_load(&metrics, NULL));
    CLEANUP_FREE char *text = NULL;
    size_t size;
    FILE *out = memory_checked(open_memstream(&text, &size));
    struct error *error =
        text_counts(out, xmlDocGetRootElement(document),
                    &(struct text_options){.catalog = catalog, .metrics = &metrics});
    fclose(out);
    return error ?: report_file_write(path, print_text, text);
}

static bool wants_text(void)
{
    const char *format = getenv("PS_HWPC_FORMAT") ?: "";
    bool is_text = strcasecmp(format, "text") == 0;
    if (*format && !is_text && strcasecmp(format, "xml") != 0)
        command_fail(error_create("PS_HWPC_FORMAT is xml or text, not '%s'; xml is used", format),
                     0);
    return is_text;
}

struct error *perfsuite_file_write(struct report_source source, const char *prefix)
{
    const struct profile_process *process =
        &source.analysis->profile->processes.items[source.process];
    if (!*prefix)
        prefix = getenv("PS_HWPC_FILE") ?: "";
    if (!*prefix)
        prefix = basename(process->program);
    bool is_text = wants_text();
    CLEANUP_FREE char *thread = source.thread ? text_format(".%d", source.thread) : text_copy("");
    CLEANUP_FREE char *path =
        text_format("%s%s.%d.%s", prefix, thread, process->pid, is_text ? "txt" : "xml");
    source.annotation = getenv("PS_HWPC_ANNOTATION");
    CLEANUP(xml_cleanup) xmlDoc *document = report_create(&source);
    return is_text ? write_text(document, source.analysis->catalog, path)
                   : report_file_write(path, print_xml, document);
}
