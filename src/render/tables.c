#include "render/tables.h"

const struct report_table report_tables[] = {
#define TABLE(name, ...) {#name, __VA_ARGS__},
#include "render/tables.def"
    {0},
};
