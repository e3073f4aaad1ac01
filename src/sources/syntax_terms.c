// PMU/TERM=VALUE,.../ and PMU/ALIAS/, as the PMU's folder in sysfs defines them.
#include <ctype.h>
#include <errno.h>

#include "base/cleanup.h"
#include "sources/event_name.h"
#include "sources/sysfs.h"

struct encoder {
    struct arena arena;
    const char *pmu;
    struct event_code *code;
    bool lenient; // the PMU is not there, so its terms cannot be checked
};

static struct error *unknown_in(struct arena *arena, const char *what, const char *typed,
                                const char *const *folders, size_t count)
{
    CLEANUP(name_list_deinit) name_list known = {0};
    for (size_t i = 0; i < count; i++)
        sysfs_list(arena, folders[i], &known);
    return name_unknown(what, typed, &known);
}

// The index of "config", "config1" or "config2", which is all of `text` up to `end`; or -1.
static int config_index(const char *text, const char *end)
{
    static const char *const words[] = {"config", "config1", "config2"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == (size_t)(end - text) && strncmp(text, words[i], end - text) == 0)
            return (int)i;
    return -1;
}

// A format such as "config:0-7,32-35" spreads a value's bits over those of a word.
static struct error *place(struct event_code *code, const char *term, const char *format,
                           uint64_t value)
{
    const char *bits = strchrnul(format, ':');
    int word = config_index(format, bits);
    if (word < 0 || !*bits++)
        return error_create("term '%s' has the unsupported format %s", term, format);
    bool backwards = false;
    for (unsigned long first, last; sysfs_next_range(&bits, &first, &last);) {
        backwards |= first > last;
        for (unsigned long bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            code->config[word] = (code->config[word] & ~(1ULL << bit)) | (value & 1) << bit;
    }
    if (*bits || backwards)
        return error_create("term '%s' has the malformed format %s", term, format);
    return value ? error_create("the value of '%s' is too large for %s", term, format) : NULL;
}

static struct error *parse_value(const char *term, const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return error_create("the value of '%s' is not a decimal or 0x number", term);
    return NULL;
}

static struct error *apply_terms(struct encoder *encoder, const char *terms, bool aliases);

static struct error *apply_term(struct encoder *encoder, char *term, bool aliases)
{
    struct arena *arena = &encoder->arena;
    char *equals = strchr(term, '=');
    uint64_t value = 1;
    if (equals) {
        *equals = '\0';
        TRY(parse_value(term, equals + 1, &value));
    }
    if (config_index(term, strchr(term, '\0')) >= 0)
        return place(encoder->code, term, arena_format(arena, "%s:0-63", term), value);

    const char *folders[] = {arena_format(arena, SYSFS_PMUS "/%s/format", encoder->pmu),
                             arena_format(arena, SYSFS_PMUS "/%s/events", encoder->pmu)};
    const char *format = sysfs_read(arena, "%s/%s", folders[0], term);
    if (format)
        return place(encoder->code, term, format, value);
    const char *alias = aliases && !equals ? sysfs_read(arena, "%s/%s", folders[1], term) : NULL;
    if (alias)
        return apply_terms(encoder, alias, false);
    return encoder->lenient ? NULL : unknown_in(arena, "term", term, folders, COUNT_OF(folders));
}

static struct error *apply_terms(struct encoder *encoder, const char *terms, bool aliases)
{
    char *rest = arena_keep(&encoder->arena, text_copy(terms));
    for (char *term; (term = strtok_r(rest, ", ", &rest));)
        TRY(apply_term(encoder, term, aliases));
    return NULL;
}

struct error *pmu_terms_encode(const char *pmu, const char *terms, struct event_code *code)
{
    struct encoder encoder = {.pmu = pmu, .code = code};
    struct error *error = apply_terms(&encoder, terms, false);
    arena_deinit(&encoder.arena);
    return error;
}

static struct error *encode_on_pmu(struct encoder *encoder, const char *terms,
                                   const struct core_kind *kind)
{
    struct event_code *code = encoder->code;
    const char *type = sysfs_read(&encoder->arena, SYSFS_PMUS "/%s/type", encoder->pmu);
    if (strcmp(encoder->pmu, kind->pmu) == 0) {
        code->home = EVENT_ON_CORE;
        code->type = kind->type;
        encoder->lenient = !type;
    } else if (!type) {
        return unknown_in(&encoder->arena, "PMU", encoder->pmu, (const char *[]){SYSFS_PMUS}, 1);
    } else if (sysfs_read(&encoder->arena, SYSFS_PMUS "/%s/cpus", encoder->pmu)) {
        code->home = EVENT_ON_OTHER_CORE;
    } else {
        code->home = EVENT_IN_KERNEL;
        code->type = (uint32_t)strtoul(type, NULL, 10);
        code->kernel = true; // such PMUs cannot tell the modes apart
    }
    return apply_terms(encoder, terms, true);
}

static struct error *encode(const char *name, const struct core_kind *kind, struct event_code *code)
{
    CLEANUP_FREE char *pmu = text_copy(name);
    char *open = strchr(pmu, '/');
    if (!open)
        return NULL;
    char *close = strchr(open + 1, '/');
    if (open == pmu || !close || close == open + 1 || close[1])
        return error_create("expected PMU/TERM=VALUE,.../");
    *open = *close = '\0';
    struct encoder encoder = {.pmu = pmu, .code = code};
    struct error *error = encode_on_pmu(&encoder, open + 1, kind);
    arena_deinit(&encoder.arena);
    return error;
}

static void list(const struct core_kind *kind, event_name_visitor *visit, void *context)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list aliases = {0};
    const char *folder = arena_format(&arena, SYSFS_PMUS "/%s/events", kind->pmu);
    sysfs_list(&arena, folder, &aliases);
    array_for_each (alias, &aliases)
        if (!strchr(*alias, '.'))
            visit(context, arena_format(&arena, "%s/%s/", kind->pmu, *alias),
                  sysfs_read(&arena, "%s/%s", folder, *alias) ?: "");
}

const struct event_syntax terms_syntax = {.encode = encode, .list = list};
