#include "runtime/regions/handles.h"

#include "runtime/monitor/monitor.h"
#include "runtime/regions/table.h"

// A forked child keeps these.
static struct table handles;
static size_t handle_count;

static bool is_same(const void *item, const void *key)
{
    const struct fathom_region *handle = item, *wanted = key;
    if (handle->numbered || wanted->numbered)
        return handle->numbered == wanted->numbered && handle->number == wanted->number;
    return label_equals(wanted->label, handle->text, handle->label.length);
}

static uint64_t hash_of(const struct fathom_region *handle)
{
    return handle->numbered ? hash_add(1, (uint64_t)handle->number) : handle->label.hash;
}

ALWAYS_INLINE const struct fathom_region *find(const struct fathom_region *wanted)
{
    return table_find(&handles, hash_of(wanted), is_same, wanted);
}

static const struct fathom_region *create(const struct fathom_region *wanted)
{
    struct fathom_region *handle =
        monitor_allocate_inherited(sizeof *handle + wanted->label.length + 1);
    if (!handle)
        return NULL;
    *handle = *wanted;
    handle->index = handle_count++;
    handle->label.text = handle->text;
    label_copy(handle->text, wanted->label);
    return table_add(&handles, hash_of(handle), handle, monitor_allocate_inherited) ? handle : NULL;
}

static const struct fathom_region *add(const struct fathom_region *wanted)
{
    if (!monitor_attach())
        return NULL;
    monitor_lock();
    const struct fathom_region *handle = find(wanted) ?: create(wanted);
    monitor_unlock();
    return handle;
}

const struct fathom_region *handle_of_label(struct label label)
{
    struct fathom_region wanted = {.label = label};
    return find(&wanted) ?: add(&wanted);
}

const struct fathom_region *regions_find_numbered(int64_t number)
{
    return find(&(struct fathom_region){.numbered = true, .number = number});
}

const struct fathom_region *regions_numbered(int64_t number, const char *label, size_t length)
{
    return regions_find_numbered(number)
               ?: add(&(struct fathom_region){.numbered = true,
                                              .number = number,
                                              .label =
                                                  label_within(label ?: "", label ? length : 0)});
}
