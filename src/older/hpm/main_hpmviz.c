// hpmviz: opens the page of the files that libhpm wrote.
#include <errno.h>

#include "base/cleanup.h"
#include "base/printable.h"
#include "cli/options.h"
#include "cli/page_file.h"
#include "profile/merge.h"

static const struct command_line line = {
    .name = "hpmviz",
    .help =
        "Usage: hpmviz FILE.viz...\n"
        "Shows the instrumented sections of one run beside their source. It writes an HTML page\n"
        "here, named after the first file, and opens it with $BROWSER or xdg-open.\n\n"
        "Examples:\n"
        "  hpmviz hpm*_solver_*.viz\n",
    .short_options = "",
    .usage_status = EXIT_USAGE,
};

// Each task of a parallel program has written a file of its own.
static struct error *write_page(char *const *files, size_t count, const char *page)
{
    if (count == 1)
        return page_file_write(
            &(struct page_request){.profiles = files, .count = 1, .output = page});
    char joined[] = ".hpmviz-XXXXXX";
    CLEANUP_CLOSE int fd = mkstemp(joined);
    if (fd < 0)
        return error_from_errno(errno, "cannot write in this folder");
    struct error *error =
        profile_merge(
            &(struct profile_merge){.parts = files, .part_count = count, .mixes_jobs = true},
            joined)
            ?: write_page((char *const[]){joined}, 1, page);
    unlink(joined);
    return error;
}

int main(int argc, char **argv)
{
    options_next(&line, argc, argv);
    if (optind == argc)
        options_reject(&line, "name a .viz file");
    CLEANUP_FREE char *page = page_file_name(argv[optind]);
    struct error *error = write_page(argv + optind, (size_t)(argc - optind), page);
    if (error)
        return command_fail(error, EXIT_FAILURE);
    CLEANUP_FREE char *shown = printable_copy(page);
    (void)fprintf(stderr, "Wrote %s\n", shown);
    // xdg-open would start a text browser, which cannot show the page.
    const char *browser = getenv("BROWSER");
    if (!browser || !browser[strspn(browser, " \t\n")])
        browser = getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
    CLEANUP_FREE char *path = realpath(page, NULL);
    if (!browser || !path)
        return 0;
    execlp(browser, browser, path, NULL);
    // What is not the name of a program may be a command with arguments, as in EDITOR.
    if (strchr(browser, ' ')) {
        CLEANUP_FREE char *command = text_format("%s \"$1\"", browser);
        execl("/bin/sh", "sh", "-c", command, "hpmviz", path, NULL);
    }
    return command_fail(error_from_errno(errno, "cannot start %s", browser), EXIT_FAILURE);
}
