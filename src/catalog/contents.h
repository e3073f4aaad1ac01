// The inside of a catalog, for the files that fill and check it.
#pragma once

#include "base/map.h"
#include "catalog/catalog.h"
#include "catalog/columns.h"
#include "catalog/data_file.h"

// HPM's way to name a POWER event.
struct selector {
    unsigned counter;
    unsigned number;
    const char *event;
};

struct catalog {
    struct arena arena;
    name_list folders;
    data_file_list user_files;
    definition_list definitions;
    struct map index_by_hash; // of names; a collision takes the next key
    event_set_list sets;
    code_column_list columns;
    ARRAY(struct selector) selectors;
};

// The place of `name` in `definitions`, or -1.
ptrdiff_t catalog_index(const struct catalog *catalog, const char *name);
// Within a folder, a name that is given twice is a mistake, not an override.
MUST_USE struct error *catalog_check_replacement(const char *name, const char *origin,
                                                 const char *earlier);
// These fail if the name is taken in the folder that is being read, and replace it otherwise.
MUST_USE struct error *catalog_add_definition(struct catalog *catalog,
                                              struct definition *definition);
MUST_USE struct error *catalog_add_set(struct catalog *catalog, const struct event_set *set);
MUST_USE struct error *catalog_unknown_name(const struct catalog *catalog, const char *what,
                                            const char *name);

// An event set as it is read: its metrics may be defined later.
struct set_record {
    struct event_set set;
    name_list metric_names;
    const char *metrics_origin;
};

// A data_section_handler whose context is a catalog.
MUST_USE struct error *catalog_read_section(void *context, const struct data_section *section);
MUST_USE struct error *catalog_read_column(struct catalog *catalog,
                                           const struct data_section *section);
MUST_USE struct error *catalog_link_columns(const struct catalog *catalog);
// Once all is read: resolves names, and refuses cycles and formulas too costly to evaluate.
MUST_USE struct error *catalog_link(struct catalog *catalog);
