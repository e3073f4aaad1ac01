// A container's files, read from outside by the paths that its processes use.
//
// Those paths come from a program that may be hostile, so neither links nor ".." lead out of the
// container's root folder. Wherever a container is asked for, NULL stands for the host.
#pragma once

#include <sys/stat.h>

#include "base/source_files.h"

struct container;

// Takes `root`, which is -1 for a container that has gone. The mounts of the process `pid` are kept
// from vanishing with it, until container_release.
struct container *container_create(int root, pid_t pid);
// After this, only the sources that were kept can be read.
void container_release(struct container *container);
void container_destroy(struct container *container);

// These open a file for reading, and give -1 with errno set on failure. The second one's descriptor
// still serves when the container has gone, and so may be of a copy.
int container_open(const struct container *container, const char *path);
int container_open_lasting(const struct container *container, const char *path);
bool container_stat(const struct container *container, const char *path, struct stat *status);

// Turns a path that /proc shows outside into the one that holds inside. It points into `path`.
const char *container_inner_path(const struct container *container, const char *path);

void container_keep_source(struct container *container, const char *path);
struct source_file container_read_source(const struct container *container, const char *path);
