// What can be measured and derived: quantities, metrics, POWER event names and event sets, read
// from data files. Everything that a catalog hands out lasts until it is destroyed.
#pragma once

#include <stddef.h>

#include "base/array.h"
#include "base/error.h"
#include "catalog/data_file.h"
#include "catalog/formula.h"
#include "catalog/names.h"
#include "catalog/reading.h"

struct catalog;

enum definition_kind {
    DEFINITION_QUANTITY,    // measured; a key of `counts`, or a time
    DEFINITION_METRIC,      // derived; a key of `metrics`
    DEFINITION_POWER_EVENT, // one of HPM's event names, such as PM_CYC
    DEFINITION_PAPI_PRESET, // such as PAPI_TOT_CYC
};

// The kinds share one name space. No text is NULL unless it says so.
struct definition {
    enum definition_kind kind;
    size_t index; // in catalog_definitions
    const char *name;
    const char *title; // a short label; for a POWER event, HPM's ("FMAs executed")
    const char *unit;  // "" for a plain ratio
    const char *description;
    const char *hpm_title;      // the line in HPM's report, or NULL
    const char *hpm_unit;       // what follows the value there: "", "%", "M" or "Mflip/s"
    double hpm_scale;           // HPM prints the value times this
    unsigned sources;           // of a quantity: bit N is set if source N measures it
    bool never_zero;            // every program has some, so a counter that says 0 is not counting
    struct formula *formula;    // or NULL; a quantity's is used where it was not measured
    const char *no_counterpart; // why a POWER event has no formula, or NULL
    const char *origin;         // "FILE:LINE"
};

typedef ARRAY(const struct definition *) definition_list;

struct event_set {
    const char *name;
    const char *description;
    name_list events;        // in report order: quantities, POWER events, or any event of -e
    definition_list metrics; // in report order
    const char *origin;
};

typedef ARRAY(const struct event_set *) event_set_list;

#define CATALOG_DEFAULT_SET "default"

// Reads fathom's own files, then the user's: ~/.config/fathom and the folders of FATHOM_DATA_PATH.
MUST_USE struct error *catalog_load(struct catalog **catalog);
// The same, with files that a profile recorded read before the user's.
MUST_USE struct error *catalog_load_recorded(const data_file_list *recorded,
                                             struct catalog **catalog);
// Reads just these folders; all but the first are the user's. A later definition replaces an
// earlier folder's of the same name.
MUST_USE struct error *catalog_load_folders(const char *const *folders, size_t count,
                                            struct catalog **catalog);
void catalog_destroy(struct catalog *catalog);

// For CLEANUP(catalog_cleanup).
static inline void catalog_cleanup(struct catalog **catalog)
{
    catalog_destroy(*catalog);
}

// What a profile must record to be read where the user's folders are not.
const data_file_list *catalog_user_files(const struct catalog *catalog);

// In the order of the files, which puts what matters most first.
const definition_list *catalog_definitions(const struct catalog *catalog);
const event_set_list *catalog_sets(const struct catalog *catalog);

// NULL if there is none.
const struct definition *catalog_find(const struct catalog *catalog, const char *name);
// The error lists the nearest names. HPM's sets are "1" to "4".
MUST_USE struct error *catalog_find_set(const struct catalog *catalog, const char *name,
                                        const struct event_set **set);
// The POWER event that HPM selects with event number `number` on counter `counter`. The error lists
// the numbers that are known for that counter.
MUST_USE struct error *catalog_find_power_event(const struct catalog *catalog, unsigned counter,
                                                unsigned number, const struct definition **event);

// Gives what was recorded under a name for one run, process, thread or function, be it present or
// absent; false if nothing was. Names are those of quantities, among them wall_seconds,
// user_seconds and system_seconds, and of events as -e spelled them.
typedef bool reading_lookup(void *context, const struct term *term, struct reading *reading);

// The reading of a quantity, metric, POWER event or recorded event. What is built on an absent
// reading is absent for the same reason; so is a division by zero, with a reason of its own.
struct reading catalog_evaluate(const struct catalog *catalog, const char *name,
                                reading_lookup *lookup, void *context);
// The same for a name whose definition has been looked for already.
struct reading term_evaluate(const struct term *term, reading_lookup *lookup, void *context);

// Adds to `inputs`, once each, the quantities and events on which `name` is built, itself included
// if it is one.
void catalog_inputs(const struct catalog *catalog, const char *name, name_list *inputs);
