// The provider of the module "[generated]", which has the generated functions of all processes of a
// job. A place in it is simply an address. Private to the folder of symbols.
#pragma once

#include "symbols/provider.h"

struct announcement;
struct generated_functions;

void generated_functions_destroy(struct generated_functions *functions);

// Takes `code`, which lay at `start`. `announcement` may be NULL. Returns where it is in the
// module, which is elsewhere if another function has those addresses already.
uint64_t generated_provider_add(struct module *module, uint64_t start, uint8_t *code, size_t size,
                                const struct announcement *announcement);

const struct function *generated_provider_function(struct module *module, uint64_t offset);
struct source_position generated_provider_position(struct module *module, uint64_t offset);
size_t generated_provider_read(const struct module *module, uint64_t offset, void *to, size_t size);
