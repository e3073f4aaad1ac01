// Each channel's counters are on a page of their own, before its buffer. The fix keeps them apart.
// build: g++ -O2
// kinds: tlb_misses irregular_access
#include <vector>

#include "../innocent.h"

constexpr int BITS = 13;
constexpr int CHANNELS = 1 << BITS;
constexpr int EVENTS = 4 * CHANNELS;
constexpr int STEPS = 12000;

struct alignas(64) Counters {
    long events, bytes;
};

struct Channel {
    Counters counters;
#ifndef FIXED
    char buffer[4096];
#endif
};

struct Event {
    unsigned short channel, size;
};

class Router
{
  public:
    void account(const std::vector<Event> &events)
    {
        for (Event event : events) {
            Counters &counters = channels[event.channel].counters;
            counters.events++;            // HERE
            counters.bytes += event.size; // HERE
        }
    }

    double mean_size(int channel) const
    {
        return double(channels[channel].counters.bytes) / double(channels[channel].counters.events);
    }

  private:
    std::vector<Channel> channels{CHANNELS};
};

int main()
{
    std::vector<Event> events(EVENTS);
    for (unsigned i = 0; i < EVENTS; i++) {
        events[i].channel = scramble(i % CHANNELS, BITS);
        events[i].size = i % 1500;
    }
    Router router;
    for (int step = 0; step < STEPS; step++)
        router.account(events);
    printf("%.6g %u\n", router.mean_size(7), checksum(300));
}
