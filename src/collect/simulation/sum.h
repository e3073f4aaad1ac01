// Simulated counts, added up over some code or some threads. A burst may not have covered all of
// it, so the sum keeps how much was, and is scaled up to the rest when it is written.
#pragma once

#include "collect/simulation/rates.h"
#include "isa/class.h"
#include "profile/writer.h"

// No pointers, so that the journal can store it as it is. Zeros are empty.
struct simulated_sum {
    // Executions of the instructions that touch memory, and of the branches that need predicting.
    double accesses;
    double branches;
    struct simulated_part {
        double covered; // of those
        double value;
        double bound;
    } of[SIMULATED_QUANTITIES];
};

bool class_is_predicted(const struct instruction_class *class);

static inline double simulated_sum_weight(const struct simulated_sum *sum,
                                          enum simulated_quantity quantity)
{
    return quantity == SIMULATED_MISPREDICTIONS ? sum->branches : sum->accesses;
}

// Adds `factor` times `more`.
void simulated_sum_add(struct simulated_sum *sum, const struct simulated_sum *more, double factor);

// False if bursts covered too little of it.
bool simulated_sum_estimate(const struct simulated_sum *sum, enum simulated_quantity quantity,
                            struct simulated_part *estimate);

enum {
    MOST_SIMULATED_COUNTS = 16
};

// Gives what is known of the profile's simulated quantities, and how many that is.
size_t simulated_sum_counts(const struct simulated_sum *sum,
                            struct profile_count counts[MOST_SIMULATED_COUNTS]);
// Each writes what is known of the profile's simulated quantities.
void simulated_sum_write(const struct simulated_sum *sum, struct profile_writer *writer,
                         struct profile_scope scope, bool is_partial);
void simulated_sum_write_for_code(const struct simulated_sum *sum, struct profile_writer *writer,
                                  enum profile_table table, profile_id owner);
// Gives a reason for each of those quantities. A count of the same scope takes its place.
void simulated_write_absence(struct profile_writer *writer, struct profile_scope scope,
                             const char *reason, const char *remedy);
