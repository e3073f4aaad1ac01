// libexec/fathom-perfsuite: writes the file of ps_hwpc_stop.
#include "base/cleanup.h"
#include "base/large_stack.h"
#include "base/report_request.h"
#include "older/helper.h"
#include "older/perfsuite/event_list.h"
#include "older/perfsuite/file.h"

static bool lookup_nothing(const struct subject *subject, const struct quantity *quantity,
                           struct reading *reading)
{
    (void)subject, (void)quantity;
    *reading = reading_absent("the thread has not counted since its start or reset", NULL);
    return true;
}

static void find_counts(const struct report_request *request, struct region_sum *counts)
{
    const struct analysis *analysis = request->analysis;
    long long tid = request_number(request, "tid");
    array_for_each (sum, &analysis->regions) {
        array_for_each (part, &sum->parts) {
            const struct profile_region *region = (*part)->region;
            if ((*part)->process == request->process && region->has_number &&
                region->number == REQUEST_PERFSUITE_REGION &&
                analysis->profile->threads.items[(*part)->time->thread].tid == tid)
                region_sum_add(counts, *part);
        }
    }
}

static struct error *write_report(struct report_request *request)
{
    CLEANUP(region_sum_deinit) struct region_sum counts;
    region_sum_init(&counts, request->analysis);
    find_counts(request, &counts);
    const struct subject nothing = {request->analysis, lookup_nothing};
    return perfsuite_file_write(
        (struct report_source){
            .analysis = request->analysis,
            .process = request->process,
            .subject = counts.parts.count ? &counts.subject : &nothing,
            .region = counts.parts.count ? &counts : NULL,
            .events = &request->events,
            .collector = "libpshwpc",
            .thread = (int)request_number(request, "thread"),
        },
        request_text(request, "prefix"));
}

static int serve(int argc, char **argv)
{
    static const struct older_tool perfsuite = {"PS_HWPC_*", event_list_choose, write_report};
    return helper_main(&perfsuite, argc, argv);
}

int main(int argc, char **argv)
{
    return large_stack_run(serve, argc, argv);
}
