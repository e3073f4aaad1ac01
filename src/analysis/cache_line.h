// The line of the simulated caches, by which a profile's misses become bytes.
#pragma once

enum {
    LINE_BYTES = 64
};
