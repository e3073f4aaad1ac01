#include "render/traffic.h"

#include <math.h>

#include "base/cleanup.h"
#include "render/grid.h"
#include "render/words.h"

enum {
    BAR_COLUMNS = 20
};

static const char *marked(struct page *page, const struct flow *flow, const char *text)
{
    return words_flagged(
        page, (struct reading){.estimate = flow->estimate, .partial = flow->partial}, text);
}

static const char *bar_of(struct page *page, const struct flow *channel, double full)
{
    if (channel->reason || channel->empty)
        return channel->reason ? "n/a" : "empty";
    double written = isnan(channel->rates[DIRECTION_WRITE]) ? 0 : channel->rates[DIRECTION_WRITE];
    double all = channel->rates[DIRECTION_BOTH];
    char *bar = arena_zeroed(&page->arena, BAR_COLUMNS + 1, 1);
    for (size_t i = 0; i < BAR_COLUMNS; i++) {
        double middle = ((double)i + 0.5) / BAR_COLUMNS * full;
        if (middle < all)
            bar[i] = middle < all - written ? '#' : '=';
    }
    return bar;
}

static void add_row(struct grid *grid, const struct flow *flow, const char *last)
{
    struct page *page = grid->page;
    grid_add(grid, flow->socket < 0 ? "all" : page_text(page, "%d", flow->socket));
    const char *channel = flow->channel < 0 ? "all" : page_text(page, "%d", flow->channel);
    grid_add(grid, flow->memory ? page_text(page, "%s %s", flow->memory, channel) : channel);
    for (size_t i = 0; i < DIRECTION_COUNT; i++) {
        // The sum of the two tells nothing new.
        bool shown = !isnan(flow->rates[i]) && !flow->empty &&
                     (i != DIRECTION_BOTH || isnan(flow->rates[DIRECTION_READ]));
        const char *rate =
            shown ? page_text(page, "%s/s", words_bytes(page, flow->rates[i])) : NULL;
        grid_add(grid, shown ? marked(page, flow, words_bytes(page, flow->bytes[i])) : "");
        grid_add(grid, shown ? marked(page, flow, rate) : "");
    }
    grid_add(grid, last);
}

static void put_table(struct page *page, const struct memory_traffic *traffic)
{
    bool split = !isnan(traffic->machine.rates[DIRECTION_READ]);
    const struct grid_column columns[] = {
        {.heading = "socket"},
        {.heading = "channel"},
        {.heading = "read", .optional = true, .dispensable = true},
        {.heading = "read rate", .optional = true},
        {.heading = "written", .optional = true, .dispensable = true},
        {.heading = "write rate", .optional = true},
        {.heading = "read and written", .optional = true},
        {.heading = "rate", .optional = true},
        {.heading = split ? "# read, = written" : "share", .left = true},
    };
    // Noise must not fill the bars.
    double full = traffic->background.most_in_a_channel;
    array_for_each (channel, &traffic->channels)
        full = fmax(full, channel->rates[DIRECTION_BOTH]);
    struct grid grid = GRID(page, columns);
    array_for_each (socket, &traffic->sockets) {
        array_for_each (channel, &traffic->channels)
            if (channel->socket == socket->socket)
                add_row(&grid, channel, bar_of(page, channel, full));
        add_row(&grid, socket, socket->reason ? "n/a" : socket->uneven ? "uneven" : "");
    }
    if (traffic->sockets.count > 1)
        add_row(&grid, &traffic->machine, "");
    grid_finish(&grid);
}

static const char *judgement(struct page *page, const struct memory_traffic *traffic)
{
    const struct background_range *range = &traffic->background;
    const char *rate =
        marked(page, &traffic->machine,
               page_text(page, "%s/s", words_bytes(page, traffic->machine.rates[DIRECTION_BOTH])));
    if (traffic->verdict == VERDICT_NONE)
        return page_text(page, "%s; 'fathom mem --background' tells how much of it is noise", rate);
    return page_text(page, "%s, %s the background of %s/s to %s/s", rate,
                     traffic->verdict == VERDICT_NOISE ? "noise: within" : "signal: above",
                     words_bytes(page, range->least), words_bytes(page, range->most));
}

static void warn_of_busy_background(struct page *page)
{
    page_prose(page, 2, 4,
               "Warning: other programs ran while the background was measured, so it may hide real "
               "traffic; run 'fathom mem --background' when the machine is quiet");
}

static void put_remarks(struct page *page, const struct memory_traffic *traffic)
{
    if (traffic->background.busy)
        warn_of_busy_background(page);
    array_for_each (socket, &traffic->sockets)
        if (socket->uneven)
            page_prose(page, 2, 4,
                       "Uneven: the channels of socket %d differ by more than the background; look "
                       "for a stride of a large power of two, or unequal memory modules",
                       socket->socket);
    CLEANUP(name_list_deinit) name_list reasons = {0};
    bool any_empty = false;
    array_for_each (channel, &traffic->channels) {
        any_empty |= channel->empty;
        if (channel->reason)
            name_list_add(&reasons, channel->reason);
    }
    array_for_each (reason, &reasons)
        page_prose(page, 2, 4, "n/a, and left out of the sums marked +: %s", *reason);
    if (any_empty)
        page_prose(page, 2, 4, "empty: it counted nothing, as a channel without a module does");
    if (traffic->machine.estimate)
        page_prose(page, 2, 4, "~ scaled up from the time that the channel had a counter");
    array_for_each (note, &traffic->source->notes)
        page_prose(page, 2, 4, "Note: %s", *note);
}

void render_traffic(struct page *page, const struct memory_traffic *traffic, const char *host)
{
    const char *title =
        page_text(page, "Memory traffic of the whole machine%s%s", host ? " " : "", host ?: "");
    if (traffic->machine.reason) {
        page_heading(page, title, "not measured");
        page_prose(page, 2, 4, "%s",
                   words_cause(page, traffic->machine.reason, traffic->source->remedy));
        return;
    }
    page_heading(page, title,
                 page_text(page, "%s s; hardware counts", words_number(page, traffic->seconds)));
    put_table(page, traffic);
    page_prose(page, 2, 4, "In all %s", judgement(page, traffic));
    put_remarks(page, traffic);
}

void render_traffic_in_brief(struct page *page, const struct memory_traffic *traffic,
                             const char *which)
{
    bool uneven = false;
    array_for_each (socket, &traffic->sockets)
        uneven |= socket->uneven;
    page_prose(page, 2, 4, "Memory traffic of the %s machine: %s%s", which,
               judgement(page, traffic), uneven ? "; uneven channels" : "");
}

void render_background(struct page *page, const background *points)
{
    static const struct grid_column columns[] = {
        {.heading = "busy CPUs"}, {.heading = "seconds"},           {.heading = "least"},
        {.heading = "most"},      {.heading = "most in a channel"},
    };
    page_heading(page, "Background", "the traffic under loads that touch no memory");
    struct grid grid = GRID(page, columns);
    bool busy = false;
    array_for_each (point, points) {
        grid_add(&grid, words_whole(page, point->cpus));
        grid_add(&grid, page_text(page, "%g", point->seconds));
        const double rates[] = {point->least, point->most, point->most_in_a_channel};
        for (size_t i = 0; i < COUNT_OF(rates); i++)
            grid_add(&grid, page_text(page, "%s/s", words_bytes(page, rates[i])));
        busy |= point->busy;
    }
    grid_finish(&grid);
    if (busy)
        warn_of_busy_background(page);
}
