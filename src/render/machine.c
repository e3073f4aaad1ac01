#include "render/machine.h"

#include "render/grid.h"
#include "render/words.h"

static const char *size_of(struct page *page, uint64_t bytes)
{
    if (!bytes)
        return "";
    return bytes < 1 << 20 ? page_text(page, "%.0f KiB", (double)bytes / 0x1p10)
                           : page_text(page, "%.4g MiB", (double)bytes / 0x1p20);
}

static void add_rates(struct grid *grid, const struct roof *roof)
{
    grid_add(grid, words_number(grid->page, roof->one_core / 1e9));
    grid_add(grid, roof->cores > 1 ? words_number(grid->page, roof->all_cores / 1e9) : "");
    grid_add(grid, roof->kernel);
}

static void put_arithmetic(struct page *page, const roof_list *roofs, const char *all_cores)
{
    const struct grid_column columns[] = {
        {.heading = "precision", .left = true},   {.heading = "width", .left = true},
        {.heading = "operations", .left = true},  {.heading = "1 core"},
        {.heading = all_cores, .optional = true}, {.heading = "instructions", .left = true},
    };
    page_heading(page, "Arithmetic", "GFLOP/s");
    struct grid grid = GRID(page, columns);
    array_for_each (roof, roofs) {
        if (!roof->vector_bits)
            continue;
        grid_add(&grid, strcmp(roof->name, "sp") == 0 ? "single" : "double");
        grid_add(&grid,
                 roof_is_scalar(roof) ? "scalar" : page_text(page, "%u bits", roof->vector_bits));
        grid_add(&grid, roof->fma ? "FMA" : "add, multiply");
        add_rates(&grid, roof);
    }
    grid_finish(&grid);
}

static void put_bandwidth(struct page *page, const roof_list *roofs, const char *all_cores)
{
    const struct grid_column columns[] = {
        {.heading = "level", .left = true},
        {.heading = "size", .optional = true},
        {.heading = "data"},
        {.heading = "1 core"},
        {.heading = all_cores, .optional = true},
        {.heading = "fastest kernel", .left = true},
    };
    page_heading(page, "Bandwidth", "GB/s that the cores load and store");
    struct grid grid = GRID(page, columns);
    array_for_each (roof, roofs) {
        if (roof->vector_bits)
            continue;
        grid_add(&grid, roof->name);
        grid_add(&grid, size_of(page, roof->cache_bytes));
        grid_add(&grid, size_of(page, roof->data_bytes));
        add_rates(&grid, roof);
    }
    grid_finish(&grid);
}

void render_roofs(struct page *page, const roof_list *roofs)
{
    const char *all_cores = page_text(page, "%u cores", roofs->items[0].cores);
    put_arithmetic(page, roofs, all_cores);
    put_bandwidth(page, roofs, all_cores);
}

static void put_checks(struct page *page, const check_list *checks, enum checked_source of)
{
    static const char *const titles[] = {
        [CHECK_OF_COUNTS] = "The counts of 'fathom run' on STREAM's kernels",
        [CHECK_OF_CONTROLLERS] = "Memory controllers on STREAM's kernels",
        [CHECK_OF_SIMULATION] = "The simulation of the caches on STREAM's kernels",
    };
    static const struct grid_column columns[] = {
        {.heading = "count", .left = true},
        {.heading = "stores", .left = true},
        {.heading = "expected"},
        {.heading = "measured"},
        {.heading = "off by"},
        {.heading = "verdict", .left = true},
    };
    struct grid grid = GRID(page, columns);
    const char *source = "not checked";
    name_list remarks = {0};
    array_for_each (check, checks) {
        struct reading measured = check->measured;
        if (check->of != of)
            continue;
        if (!reading_is_present(measured)) {
            name_list_add(&remarks, page_text(page, "n/a %s: %s", check->name,
                                              words_cause(page, measured.reason, measured.remedy)));
            continue;
        }
        source = page_text(page, "%s counts", reading_source_name(measured.source));
        const char *stores = check->streaming ? "streaming" : "plain";
        grid_add(&grid, check->name);
        grid_add(&grid, stores);
        grid_add(&grid, words_whole(page, check->expected));
        grid_add(&grid, words_flagged(page, measured, words_whole(page, measured.value)));
        grid_add(&grid, page_text(page, "%+.2Lf%%", 100 * (measured.value / check->expected - 1)));
        grid_add(&grid, check->passed ? "pass" : "FAIL");
        if (check->cause)
            name_list_add(&remarks, page_text(page, "Likely cause for %s with %s stores: %s",
                                              check->name, stores, check->cause));
    }
    if (grid.cells.count || remarks.count)
        page_heading(page, titles[of], source);
    grid_finish(&grid);
    array_for_each (remark, &remarks)
        page_prose(page, 2, 4, "%s", *remark);
    array_deinit(&remarks);
}

void render_checks(struct page *page, const check_list *checks)
{
    put_checks(page, checks, CHECK_OF_CONTROLLERS);
    put_checks(page, checks, CHECK_OF_COUNTS);
    put_checks(page, checks, CHECK_OF_SIMULATION);
    size_t made = 0, failed = 0;
    array_for_each (check, checks) {
        made += reading_is_present(check->measured);
        failed += check_has_failed(check);
    }
    page_heading(page, page_text(page, "Verdict: %s", checks_verdict(checks)),
                 page_text(page, "%zu of %zu checks passed", made - failed, made));
}
