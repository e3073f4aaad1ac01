// Makes one stack of a sample's native frames and its Python frames.
#pragma once

#include "collect/sampling/state.h"

// Changes the sampler's `stack`, which has just been unwound, and sets its `script` to match.
// `python` is NULL for a sample that has no such frames.
void script_stack_merge(struct sampled_image *image, const struct python_stack *python,
                        uint64_t time_ns);

// The Python frames of a thread that is blocked, read through the image's `memory_fd`. NULL if it
// has none. They last until the next call. `*thread_state` is kept for that.
const struct python_stack *script_stack_read(struct sampled_image *image, int32_t tid,
                                             uint64_t *thread_state);

// Leaves a remark if the image has an interpreter whose frames cannot be read.
void script_stack_check_support(struct sampled_image *image);
