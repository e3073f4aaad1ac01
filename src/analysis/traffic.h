// Memory traffic by channel, socket and machine, judged against the background.
#pragma once

#include "base/machine_figures.h"

enum direction {
    DIRECTION_READ,
    DIRECTION_WRITE,
    DIRECTION_BOTH,
    DIRECTION_COUNT,
};

// A figure that is unknown is NAN.
struct flow {
    int socket;  // -1 for the machine
    int channel; // -1 for a socket or the machine
    double bytes[DIRECTION_COUNT];
    double rates[DIRECTION_COUNT]; // in bytes a second
    bool estimate;
    bool partial;       // it lacks a channel, or some of the time
    bool empty;         // a channel that counted nothing at all, as one without memory does
    bool uneven;        // a socket whose channels differ by more than the background can explain
    const char *reason; // not NULL: it was not measured
    const char *memory; // of a channel, unless it is the ordinary one
};

typedef ARRAY(struct flow) flow_list;

struct background_range {
    bool known;
    double least; // these three in bytes a second
    double most;
    double most_in_a_channel;
    bool busy;
};

enum noise_verdict {
    VERDICT_NONE, // the traffic or the background is unknown
    VERDICT_NOISE,
    VERDICT_SIGNAL,
};

struct memory_traffic {
    const struct machine_traffic *source;
    double seconds;
    flow_list channels;
    flow_list sockets;
    struct flow machine;
    struct background_range background;
    enum noise_verdict verdict;
};

// `busy_cpus` is the mean over the time, or NAN if it is unknown. The source is borrowed.
void traffic_init(struct memory_traffic *traffic, const struct machine_traffic *source,
                  double busy_cpus);
void traffic_deinit(struct memory_traffic *traffic);

// What the loads that are next shorter and longer, on the next fewer and more CPUs, have counted.
struct background_range background_at(const background *points, double busy_cpus, double seconds);
