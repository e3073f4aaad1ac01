#include "profile/writer.h"

#include "profile/resources.h"

#define ADD(writer, table, ...) \
    profile_add_row(writer, PROFILE_TABLE_##table, &(struct profile_##table){__VA_ARGS__})
#define INTERN(writer, table, ...) \
    profile_intern_row(writer, PROFILE_TABLE_##table, &(struct profile_##table){__VA_ARGS__})

void profile_set_run(struct profile_writer *writer, const struct profile_run *run)
{
    struct profile_run row = *run;
    row.fathom_version = run->fathom_version ?: FATHOM_VERSION;
    profile_add_row(writer, PROFILE_TABLE_run, &row);
    for (char *const *word = run->command; word && *word; word++)
        ADD(writer, argument, .text = *word);
}

void profile_add_setting(struct profile_writer *writer, profile_id host, const char *section,
                         const char *name, const char *value)
{
    ADD(writer, setting, .host = host, .section = section, .name = name, .value = value);
}

void profile_add_catalog_file(struct profile_writer *writer, const char *path, const char *text)
{
    ADD(writer, catalog_file, .path = path, .text = text);
}

void profile_add_note(struct profile_writer *writer, profile_id process,
                      enum profile_note_kind kind, const char *message, const char *remedy)
{
    INTERN(writer, note, .process = process, .kind_name = profile_note_kind_name(kind),
           .message = message, .remedy = remedy);
}

static void add_value(struct profile_writer *writer, struct profile_scope scope,
                      const struct profile_count *count, long double value, bool is_time)
{
    ADD(writer, reading, .scope = scope,
        .quantity = profile_intern_quantity(writer, count->quantity), .has_value = true,
        .value = value, .is_time = is_time, .source = count->source, .estimate = count->estimate,
        .partial = count->partial, .error_bound = count->error_bound);
}

void profile_add_count(struct profile_writer *writer, struct profile_scope scope,
                       const struct profile_count *count)
{
    add_value(writer, scope, count, count->value, false);
}

void profile_add_seconds(struct profile_writer *writer, struct profile_scope scope,
                         const struct profile_count *count, double seconds)
{
    add_value(writer, scope, count, seconds, true);
}

void profile_add_absence(struct profile_writer *writer, struct profile_scope scope,
                         const char *quantity, const char *reason, const char *remedy)
{
    ADD(writer, reading, .scope = scope, .quantity = profile_intern_quantity(writer, quantity),
        .reason = reason, .remedy = remedy);
}

static double seconds_of(const struct timeval *time)
{
    return ((double)time->tv_sec * 1e6 + (double)time->tv_usec) / 1e6;
}

void profile_add_usage(struct profile_writer *writer, struct profile_scope scope,
                       const struct rusage *usage)
{
    for (size_t i = 0; i < PROFILE_RESOURCE_TOTAL; i++) {
        const struct profile_resource *resource = &profile_resources[i];
        const void *field = (const char *)usage + resource->offset;
        struct profile_count count = {.quantity = resource->name, .source = "kernel"};
        if (resource->kind == PROFILE_RESOURCE_UNFILLED)
            profile_add_absence(writer, scope, resource->name, "Linux does not keep it", NULL);
        else if (resource->kind == PROFILE_RESOURCE_TIME)
            add_value(writer, scope, &count, seconds_of(field), true);
        else
            add_value(writer, scope, &count, *(const unsigned long *)field, false);
    }
}

void profile_add_code_count(struct profile_writer *writer, enum profile_table table,
                            profile_id owner, profile_id process, const struct profile_count *count)
{
    if (!count->value && !count->keeps_zero)
        return;
    struct profile_code_count row = {
        .owner = owner,
        .process = process,
        .quantity = profile_intern_quantity(writer, count->quantity),
        .value = count->value,
        .source = count->source,
        .error_bound = count->error_bound,
    };
    profile_add_row(writer, table, &row);
}

profile_id profile_intern_module(struct profile_writer *writer, const char *path,
                                 const char *build_id)
{
    return INTERN(writer, module, .path = path, .build_id = build_id);
}

profile_id profile_intern_file(struct profile_writer *writer, const char *path)
{
    return INTERN(writer, file, .path = path);
}

profile_id profile_intern_context(struct profile_writer *writer, profile_id parent,
                                  profile_id location, uint64_t address)
{
    return INTERN(writer, context, .parent = parent, .location = location, .address = address);
}

void profile_add_lost_samples(struct profile_writer *writer, profile_id process, uint64_t count)
{
    if (count)
        ADD(writer, lost_sample, .process = process, .count = count);
}
