#include "sources/event_name.h"

#include <linux/perf_event.h>

#include "base/cleanup.h"

// libpfm4 is last, so that it starts only for names that need it.
static const struct event_syntax *const syntaxes[] = {
    &generic_syntax, &raw_syntax, &terms_syntax, &mapped_syntax, &libpfm_syntax,
};

static struct error *encode_raw(const char *name, const struct core_kind *kind,
                                struct event_code *code)
{
    if (name[0] != 'r')
        return NULL;
    const char *digits = name + (strncmp(name, "r0x", 3) == 0 ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || digits[length])
        return NULL;
    if (length > 16)
        return error_create("a raw event has at most 16 hexadecimal digits");
    code->home = EVENT_ON_CORE;
    code->type = kind->type;
    code->config[0] = strtoull(digits, NULL, 16);
    return NULL;
}

const struct event_syntax raw_syntax = {.encode = encode_raw};

// libpfm4 does not know the newest CPUs, but their mappings do.
static struct error *encode_mapped(const char *name, const struct core_kind *kind,
                                   struct event_code *code)
{
    array_for_each (event, &kind->mapping->events)
        if (event->vendor_name && strcasecmp(event->vendor_name, name) == 0)
            return encode_raw(event->encoding, kind, code);
    return NULL;
}

static void list_mapped(const struct core_kind *kind, event_name_visitor *visit, void *context)
{
    array_for_each (event, &kind->mapping->events)
        if (event->vendor_name)
            visit(context, event->vendor_name, event->encoding);
}

const struct event_syntax mapped_syntax = {.encode = encode_mapped, .list = list_mapped};

// Cuts ":u", ":k" or ":uk" off the name; after a closing slash they need no colon.
static const char *cut_modes(char *name)
{
    char *modes = strchr(name, '\0');
    while (modes > name && (modes[-1] == 'u' || modes[-1] == 'k'))
        modes--;
    if (!*modes || modes == name || (modes[-1] != ':' && modes[-1] != '/'))
        return NULL;
    const char *found = !strchr(modes, 'k') ? "u" : strchr(modes, 'u') ? "uk" : "k";
    modes[modes[-1] == ':' ? -1 : 0] = '\0';
    return found;
}

// In user mode alone, these would read 0.
static bool happens_in_kernel(const struct event_code *code)
{
    return code->type == PERF_TYPE_TRACEPOINT ||
           (code->home == EVENT_IN_KERNEL && code->type == PERF_TYPE_SOFTWARE &&
            (code->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             code->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS));
}

struct error *event_encode(const char *name, const struct core_kind *kind, struct event_code *code)
{
    CLEANUP_FREE char *bare = text_copy(name);
    const char *modes = cut_modes(bare);
    *code = (struct event_code){.user = true};
    for (size_t i = 0; i < COUNT_OF(syntaxes) && code->home == EVENT_UNKNOWN; i++)
        TRY(error_wrap(syntaxes[i]->encode(bare, kind, code), "event '%.100s'", name));
    if (modes) {
        code->user = strchr(modes, 'u');
        code->kernel = strchr(modes, 'k');
    }
    code->kernel |= happens_in_kernel(code);
    return NULL;
}

void event_names_visit(const struct core_kind *kind, event_name_visitor *visit, void *context)
{
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
        if (syntaxes[i]->list)
            syntaxes[i]->list(kind, visit, context);
}
