// The events of each location. One is written at a time, so memory does not grow with the trace.
#include "render/otf2/archive.h"

struct recorder {
    struct archive *archive;
    OTF2_EvtWriter *writer;
    OTF2_AttributeList *attributes;
    uint64_t last_transfer;
    int root; // of the collective that is open
};

// The place of a rank in a group's communicator, or OTF2_UNDEFINED_UINT32.
static uint32_t place_in(const struct archive *archive, uint32_t group, int rank)
{
    if (archive->communicators[group] == OTF2_UNDEFINED_COMM || (size_t)rank >= archive->rank_count)
        return OTF2_UNDEFINED_UINT32;
    if (group == WORLD)
        return (uint32_t)rank;
    const uint64_t *place = map_find(&archive->places, place_key(group, rank));
    return place ? (uint32_t)*place : OTF2_UNDEFINED_UINT32;
}

static bool has_both(const struct archive *archive, uint32_t group, const struct trace_event *event)
{
    int rank = archive->trace->threads.items[event->thread].rank;
    return place_in(archive, group, rank) != OTF2_UNDEFINED_UINT32 &&
           place_in(archive, group, event->peer) != OTF2_UNDEFINED_UINT32;
}

// A message between the two sides of an intercommunicator is given as one of the whole job.
static void write_message(const struct recorder *recorder, const struct trace_event *event)
{
    const struct archive *archive = recorder->archive;
    uint32_t group = has_both(archive, event->group, event) ? event->group : WORLD;
    if (!has_both(archive, group, event))
        return;
    bool sends = event->kind == TRACE_SEND;
    (sends ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
        recorder->writer, NULL, event->ns, place_in(archive, group, event->peer),
        archive->communicators[group], (uint32_t)event->tag, sends ? event->sent : event->received);
}

static void write_transfer(struct recorder *recorder, const struct trace_event *event)
{
    if (!has_both(recorder->archive, WORLD, event))
        return;
    const char *class = recorder->archive->trace->names.items[event->name].class ?: "";
    uint32_t peer = (uint32_t)event->peer;
    uint64_t id = ++recorder->last_transfer;
    if (strcmp(class, "atomic") == 0)
        OTF2_EvtWriter_RmaAtomic(recorder->writer, NULL, event->ns, WINDOW, peer,
                                 OTF2_RMA_ATOMIC_TYPE_ACCUMULATE, event->sent, event->received, id);
    else
        (strcmp(class, "get") == 0 ? OTF2_EvtWriter_RmaGet : OTF2_EvtWriter_RmaPut)(
            recorder->writer, NULL, event->ns, WINDOW, peer, event->sent + event->received, id);
    OTF2_EvtWriter_RmaOpCompleteBlocking(recorder->writer, NULL, event->ns, WINDOW, id);
}

static bool is_collective(const struct archive *archive, const struct trace_event *event)
{
    return archive->meanings[event->name].collective != NO_COLLECTIVE &&
           place_in(archive, archive->trace->names.items[event->name].group,
                    archive->trace->threads.items[event->thread].rank) != OTF2_UNDEFINED_UINT32;
}

static void write_enter(struct recorder *recorder, const struct trace_event *event)
{
    const struct meaning *meaning = &recorder->archive->meanings[event->name];
    if (meaning->line != OTF2_UNDEFINED_SOURCE_CODE_LOCATION)
        OTF2_AttributeList_AddSourceCodeLocationRef(recorder->attributes, LINE_ATTRIBUTE,
                                                    meaning->line);
    OTF2_EvtWriter_Enter(recorder->writer, recorder->attributes, event->ns, meaning->region);
    if (is_collective(recorder->archive, event)) {
        OTF2_EvtWriter_MpiCollectiveBegin(recorder->writer, NULL, event->ns);
        recorder->root = event->peer;
    }
}

static void write_leave(const struct recorder *recorder, const struct trace_event *event)
{
    const struct archive *archive = recorder->archive;
    const struct meaning *meaning = &archive->meanings[event->name];
    uint32_t group = archive->trace->names.items[event->name].group;
    if (is_collective(archive, event))
        OTF2_EvtWriter_MpiCollectiveEnd(
            recorder->writer, NULL, event->ns, meaning->collective, archive->communicators[group],
            place_in(archive, group, MAX_OF(recorder->root, event->peer)), event->sent,
            event->received);
    OTF2_EvtWriter_Leave(recorder->writer, NULL, event->ns, meaning->region);
}

static struct error *on_event(void *context, const struct trace_event *event)
{
    struct recorder *recorder = context;
    if (event->kind == TRACE_ENTER)
        write_enter(recorder, event);
    else if (event->kind == TRACE_LEAVE)
        write_leave(recorder, event);
    else if (event->kind == TRACE_TRANSFER)
        write_transfer(recorder, event);
    else
        write_message(recorder, event);
    return archive_check(recorder->archive);
}

static void write_rate(const struct recorder *recorder, size_t index)
{
    struct archive *archive = recorder->archive;
    const struct rate *rate = &archive->rates.items[index];
    uint64_t ns = 0;
    array_for_each (step, &rate->steps) {
        ns = MAX_OF(ns, trace_aligned_ns(archive->trace, rate->host, step->ns));
        archive->start_ns = MIN_OF(archive->start_ns, ns);
        archive->end_ns = MAX_OF(archive->end_ns, ns);
        OTF2_EvtWriter_Metric(recorder->writer, NULL, ns, metric_instance(index), 1,
                              &(OTF2_Type){OTF2_TYPE_DOUBLE},
                              &(OTF2_MetricValue){.floating_point = step->per_second});
    }
}

static struct error *write_location(struct recorder *recorder, size_t location)
{
    struct archive *archive = recorder->archive;
    recorder->writer = OTF2_Archive_GetEvtWriter(archive->files, location);
    TRY(archive_check(archive));
    if (location < archive->trace->threads.count)
        TRY(trace_walk_thread(archive->trace, (uint32_t)location, on_event, recorder));
    else if (location >= archive->first_rate_location)
        write_rate(recorder, location - archive->first_rate_location);
    OTF2_EvtWriter_GetNumberOfEvents(recorder->writer, &archive->locations.items[location].events);
    OTF2_Archive_CloseEvtWriter(archive->files, recorder->writer);
    return archive_check(archive);
}

struct error *events_write(struct archive *archive)
{
    struct recorder recorder = {archive, .attributes = memory_checked(OTF2_AttributeList_New())};
    struct error *error = NULL;
    OTF2_Archive_OpenEvtFiles(archive->files);
    for (size_t location = 0; !error && location < archive->locations.count; location++)
        error = write_location(&recorder, location);
    OTF2_AttributeList_Delete(recorder.attributes);
    TRY(error);
    OTF2_Archive_CloseEvtFiles(archive->files);
    return archive_check(archive);
}
