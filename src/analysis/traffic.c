#include "analysis/traffic.h"

#include <math.h>
#include <string.h>

// The next repeat of a load may well pass the highest of a few.
#define NOISE_MARGIN 1.1
// Interleaving is never perfect.
#define EVEN_SHARE 0.8

// The nearest values on both sides of a wanted one, or on the one side that has any.
struct bracket {
    double below, above;
};

static void bracket_narrow(struct bracket *bracket, double wanted, double value)
{
    if (value <= wanted)
        bracket->below = fmax(bracket->below, value);
    if (value >= wanted)
        bracket->above = fmin(bracket->above, value);
}

static bool bracket_holds(struct bracket bracket, double value)
{
    return value >= bracket.below && value <= bracket.above;
}

struct background_range background_at(const background *points, double busy_cpus, double seconds)
{
    struct bracket cpus = {-INFINITY, INFINITY}, lengths = cpus;
    array_for_each (point, points) {
        bracket_narrow(&cpus, busy_cpus, point->cpus);
        bracket_narrow(&lengths, seconds, point->seconds);
    }
    struct background_range range = {0};
    array_for_each (point, points) {
        if (!bracket_holds(cpus, point->cpus) || !bracket_holds(lengths, point->seconds))
            continue;
        range.least = range.known ? fmin(range.least, point->least) : point->least;
        range.most = fmax(range.most, point->most);
        range.most_in_a_channel = fmax(range.most_in_a_channel, point->most_in_a_channel);
        range.busy |= point->busy;
        range.known = true;
    }
    return range;
}

static struct flow flow_absent(int socket, int channel, const char *reason)
{
    return (struct flow){socket, channel, {NAN, NAN, NAN}, {NAN, NAN, NAN}, .reason = reason};
}

static struct flow flow_of(const struct channel_traffic *channel)
{
    struct flow flow = flow_absent(channel->socket, channel->channel, channel->reason);
    flow.memory = channel->memory;
    if (!flow.reason && !(channel->seconds > 0))
        flow.reason = "it was not counted for any time";
    if (flow.reason)
        return flow;
    flow.bytes[DIRECTION_BOTH] = channel->total_bytes;
    if (channel->split) {
        flow.bytes[DIRECTION_READ] = channel->read_bytes;
        flow.bytes[DIRECTION_WRITE] = channel->write_bytes;
    }
    for (size_t i = 0; i < DIRECTION_COUNT; i++)
        flow.rates[i] = flow.bytes[i] / channel->seconds;
    flow.estimate = channel->estimate;
    flow.partial = channel->partial;
    flow.empty = channel->total_bytes == 0;
    return flow;
}

// Rates are summed, since each channel is read at its own instant.
static struct flow sum_of(const flow_list *channels, int socket, const char *reason)
{
    struct flow sum = {.socket = socket, .channel = -1};
    bool any = false;
    array_for_each (channel, channels) {
        if (socket >= 0 && channel->socket != socket)
            continue;
        sum.partial |= channel->partial || channel->reason;
        if (channel->reason) {
            reason = channel->reason;
            continue;
        }
        for (size_t i = 0; i < DIRECTION_COUNT; i++) {
            sum.bytes[i] += channel->bytes[i];
            sum.rates[i] += channel->rates[i];
        }
        sum.estimate |= channel->estimate;
        any = true;
    }
    return any ? sum : flow_absent(socket, -1, reason ?: "it was not measured");
}

// The whole background could lie on one channel: the system polls a few addresses.
static bool is_uneven(const struct memory_traffic *traffic, const struct flow *like)
{
    double least = INFINITY, most = 0;
    array_for_each (channel, &traffic->channels) {
        if (channel->socket == like->socket && !channel->reason && !channel->empty &&
            strcmp(channel->memory ?: "", like->memory ?: "") == 0) {
            least = fmin(least, channel->rates[DIRECTION_BOTH]);
            most = fmax(most, channel->rates[DIRECTION_BOTH]);
        }
    }
    return least < EVEN_SHARE * most && most - least > NOISE_MARGIN * traffic->background.most;
}

void traffic_init(struct memory_traffic *traffic, const struct machine_traffic *source,
                  double busy_cpus)
{
    *traffic = (struct memory_traffic){.source = source};
    array_for_each (channel, &source->channels) {
        *array_push(&traffic->channels) = flow_of(channel);
        traffic->seconds = fmax(traffic->seconds, channel->seconds);
    }
    traffic->machine = sum_of(&traffic->channels, -1, source->reason);
    traffic->machine.partial |= source->lacks_channels;
    traffic->background = background_at(&source->background, busy_cpus, traffic->seconds);
    if (traffic->background.known && !traffic->machine.reason)
        traffic->verdict =
            traffic->machine.rates[DIRECTION_BOTH] > NOISE_MARGIN * traffic->background.most
                ? VERDICT_SIGNAL
                : VERDICT_NOISE;
    array_for_each (channel, &traffic->channels) {
        bool starts_socket =
            channel == traffic->channels.items || channel->socket != channel[-1].socket;
        if (starts_socket)
            *array_push(&traffic->sockets) = sum_of(&traffic->channels, channel->socket, NULL);
        struct flow *socket = &traffic->sockets.items[traffic->sockets.count - 1];
        socket->partial |= source->lacks_channels;
        // Only the channels of one memory are interleaved.
        if (starts_socket || channel->memory != channel[-1].memory)
            socket->uneven |= traffic->verdict == VERDICT_SIGNAL && is_uneven(traffic, channel);
    }
}

void traffic_deinit(struct memory_traffic *traffic)
{
    array_deinit(&traffic->channels);
    array_deinit(&traffic->sockets);
}
