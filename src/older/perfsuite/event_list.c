#include "older/perfsuite/event_list.h"

#include "base/cleanup.h"
#include "base/printable.h"
#include "base/text.h"
#include "catalog/formula.h"
#include "older/perfsuite/xml.h"
#include "sources/counters.h"

#define DEFAULT_SET "perfsuite"

static struct error *take_domain(struct tool_events *events, const char *name)
{
    static const char *const domains[] = {"user", "kernel", "all"};
    for (size_t i = 0; name && i < COUNT_OF(domains); i++) {
        if (strcasecmp(name, domains[i]) == 0) {
            events->domain = domains[i];
            return NULL;
        }
    }
    return name ? error_create("the domain is user, kernel or all, not '%s'", name) : NULL;
}

// One name that this machine lacks must not cost the others their counts.
static void take_if_native(struct tool_events *events, struct tool_event *event,
                           const struct catalog *catalog)
{
    const struct counter_request request = {.catalog = catalog,
                                            .set = TOOL_EVENTS_BARE_SET,
                                            .event_lists = &event->name,
                                            .event_list_count = 1,
                                            .pmu_use = PMU_NEVER};
    struct counter_session *session = NULL;
    struct error *error = counter_session_create(&request, &session);
    event->counted = error ? "" : event->name;
    event->why_not = error ? arena_keep(&events->arena, printable_copy(error->message)) : "";
    error_destroy(error);
    counter_session_destroy(session);
}

static struct error *add_event(struct tool_events *events, const struct catalog *catalog,
                               const xmlNode *node)
{
    const char *name = xml_attribute(node, "name", &events->arena);
    if (!name || !*name)
        return xml_error_at(node, error_create("the event has no name"));
    for (const xmlNode *earlier = node;
         (earlier = xmlPreviousElementSibling((xmlNode *)earlier));) {
        CLEANUP(arena_deinit) struct arena arena = {0};
        if (xml_is(earlier, "ps_hwpc_event") &&
            strcasecmp(xml_attribute(earlier, "name", &arena), name) == 0)
            return xml_error_at(node,
                                error_create("%s is counted twice, on line %ld and line %ld", name,
                                             xmlGetLineNo(earlier), xmlGetLineNo(node)));
    }
    struct tool_event *event = tool_events_add(events, catalog, name);
    if (*event->counted)
        return NULL;
    if (strncasecmp(name, "PAPI_", strlen("PAPI_")) == 0)
        event->why_not = "fathom knows no such preset; `fathom list events PAPI` shows them all";
    else
        take_if_native(events, event, catalog);
    return NULL;
}

static struct error *read_list(struct tool_events *events, const struct catalog *catalog,
                               const char *path)
{
    CLEANUP(xml_cleanup) xmlDoc *document = NULL;
    TRY(xml_read(path, &document));
    const xmlNode *root = xmlDocGetRootElement(document);
    if (xml_is(root, "ps_hwpc_profile"))
        return error_create("%s asks for a profile, which `fathom run` takes", path);
    if (!xml_is(root, "ps_hwpc_eventlist"))
        return xml_error_at(root, error_create("expected ps_hwpc_eventlist, not %s", root->name));
    TRY(xml_error_at(root, take_domain(events, xml_attribute(root, "domain", &events->arena))));
    xml_for_each (node, root) {
        if (xml_is(node, "ps_hwpc_event"))
            TRY(add_event(events, catalog, node));
    }
    return events->list.count ? NULL : error_create("%s has no ps_hwpc_event", path);
}

// The name by which the kernel counts what a definition stands for, or NULL.
static const char *generic_event_of(const struct definition *definition)
{
    static const char *const generic[][2] = {
        {"cycles", "cycles"},
        {"instructions", "instructions"},
        {"branches", "branches"},
        {"branch_misses", "branch-misses"},
    };
    const struct formula *formula = definition->formula;
    if (formula && formula->node_count == 1 && formula->names.count == 1 &&
        formula->names.items->is_event)
        return formula->names.items->text;
    for (size_t i = 0; i < COUNT_OF(generic); i++) {
        if (strcmp(formula ? formula->text : definition->name, generic[i][0]) == 0)
            return generic[i][1];
    }
    return NULL;
}

// fathom's quantities are those of user mode.
static void leave_user_mode(struct tool_events *events, const struct catalog *catalog)
{
    const char *modes = strcmp(events->domain, "kernel") == 0 ? "k" : "uk";
    events->set = NULL;
    array_for_each (event, &events->list) {
        const struct definition *definition = catalog_find(catalog, event->counted);
        const char *name = definition ? generic_event_of(definition) : event->counted;
        if (name && *name)
            event->counted = arena_format(&events->arena, "%s:%s", name, modes);
        if (!name)
            *event = (struct tool_event){event->name, event->title, "",
                                         "it is counted in the user domain only"};
    }
}

void event_list_choose(struct tool_events *events, const struct catalog *catalog)
{
    const char *path = environment_text("PS_HWPC_CONFIG");
    if (!path || tool_events_blame(events, read_list(events, catalog, path))) {
        events->domain = NULL;
        tool_events_blame(events, tool_events_take_set(events, catalog, DEFAULT_SET));
    }
    events->domain = events->domain ?: "user";
    tool_events_blame(events, take_domain(events, environment_text("PS_HWPC_DOMAIN")));
    if (strcmp(events->domain, "user") != 0)
        leave_user_mode(events, catalog);
}
