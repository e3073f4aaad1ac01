// The entries of the Python provider. Private to this folder.
#pragma once

#include "symbols/provider.h"

struct error *python_provider_open(const char *path, struct elf_file **file);
const struct function *python_provider_function(struct module *module, uint64_t offset);
struct source_position python_provider_position(struct module *module, uint64_t offset);

struct python_code;
void python_code_destroy(struct python_code *code);
