// What is kept of a ledger once it has been read: one program's stretch of one process.
#pragma once

#include "collect/regions/kept.h"
#include "collect/simulation/estimates.h"
#include "collect/sites/kept.h"
#include "ledger/reader/counts.h"

struct image_thread {
    int32_t tid;
    char name[LEDGER_NAME_CAPACITY];
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t cpu_ns;
    uint32_t stands_for; // threads, if it is several short ones; else 0
    struct exact_counts counts;
    struct simulated_sum simulated;
    uint64_t burst_ns; // the part of `cpu_ns` in bursts of simulation
    struct observed_thread observed;
};

// No pointers, so that the journal can store it as it is.
struct image_facts {
    struct ledger_identity identity;
    uint32_t translated;
    uint32_t guest; // a child that had no ledger yet, and shows in its parent's
    uint32_t live;  // it still ran when it was read
    uint32_t end;   // enum ledger_end
    int32_t end_code;
    uint32_t lost_data;
    uint32_t children_started;
    uint32_t lacks_timers;
    uint32_t lacked_model_memory;
    uint32_t lacks_mpi_adapter; // in a container
    struct simulated_sum simulated;
    uint64_t end_ns;
    struct rusage usage; // if it ended by exit
};

struct image {
    struct image_facts facts;
    char *ledger;  // the file's name
    char *program; // may be NULL
    char *damage;  // why the ledger could not be read in full, or NULL
    struct kept_sites sites;
    ARRAY(struct image_thread) threads;
    ARRAY(struct reader_note) notes;
    struct kept_regions regions;
};

typedef ARRAY(struct image) image_list;

struct ledger_reading {
    const char *name;
    const struct ledger_reader *reader;
    const struct ledger_counts *counts;
    const struct ledger_estimates *estimates;
    const struct error *damage; // or NULL
    bool live;
    uint64_t seen_ns; // stands for the end if the ledger records none; 0 if unknown
};

// Adds the ledger's own image, and one for each guest.
void images_add(image_list *images, const struct ledger_reading *reading);
// Adds an image that stands for a ledger which cannot be opened.
void images_add_unreadable(image_list *images, const char *name, const struct error *error);

void image_deinit(struct image *image);
void images_deinit(image_list *images);
