// The samples of one process image, whether from its rings or taken from outside.
#pragma once

#include "collect/sampling/state.h"

void sampled_image_destroy(struct sampled_image *image);

// Takes `message`. The same one is kept once.
void image_remark(struct sampled_image *image, char *message, const char *remedy);
struct timeline *image_timeline(struct sampled_image *image, uint32_t thread);

// These look for libraries that the ledger does not have yet. The first two leave the stack in the
// sampler.
void image_unwind(struct sampled_image *image, uint64_t time_ns, struct frame frame,
                  struct stack_memory memory);
void image_unwind_sample(struct sampled_image *image, const struct stack_sample *sample,
                         uint32_t known_registers);
uint32_t image_pc(struct sampled_image *image, uint64_t address, uint64_t time_ns);

// The context of the stack that was unwound last.
uint32_t image_context(struct sampled_image *image);
