#include "cli/page_file.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/install.h"
#include "cli/progress.h"
#include "collect/output.h"
#include "render/view/view.h"

char *page_file_name(const char *profile)
{
    const char *name = basename(profile), *dot = strrchr(name, '.');
    return text_format("%.*s.html", (int)(dot && dot != name ? (size_t)(dot - name) : strlen(name)),
                       name);
}

static struct error *read_code(const char *relative, struct arena *arena, const char **text)
{
    CLEANUP_FREE char *path = install_path(relative);
    char *code = source_file_read(path).text;
    if (!code)
        return error_create("this build has no page: install npm and build fathom again, or build "
                            "the source release");
    *text = arena_keep(arena, code);
    return NULL;
}

// The text that was captured with the run is the one that its lines refer to, so it comes first.
static void choose_sources(struct analysis *analysis, const struct source_choice *choice)
{
    array_for_each (file, &analysis->profile->files) {
        CLEANUP_FREE char *moved =
            file->path && !file->text ? source_choice_moved(choice, file->path) : NULL;
        struct source_file local = moved ? source_file_read(moved) : (struct source_file){0};
        if (local.text)
            *file = (struct profile_file){file->path, arena_keep(&analysis->arena, local.text),
                                          local.size};
        if (choice->left_out)
            file->text = NULL;
    }
}

struct whole_page {
    const struct view *view;
    const struct view_code *code;
    bool *has_source;
};

static struct error *print_page(const void *content, FILE *out)
{
    const struct whole_page *page = content;
    progress_yield_to(out);
    *page->has_source = render_view(page->view, page->code, out);
    return NULL;
}

struct error *page_file_write(const struct page_request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        if (is_same_file(request->output, request->profiles[i]))
            return error_create("cannot write %s: it is a profile to be shown", request->output);
    }
    CLEANUP(output_deinit) struct output output = {0};
    TRY(output_init(&output, request->output, ""));
    output.audience =
        (struct audience){.sources = request->profiles, .source_count = request->count};
    CLEANUP(analysis_list_deinit) analysis_list runs = {0};
    progress_begin("reading the profile");
    TRY(analysis_list_read(&runs, request->profiles, request->count));
    struct analysis *analysis = runs.items[runs.count - 1];
    struct view_code code;
    TRY(read_code("share/fathom/view/page.js", &analysis->arena, &code.script));
    TRY(read_code("share/fathom/view/page.css", &analysis->arena, &code.style));

    struct view view = {.analysis = analysis};
    CLEANUP(diff_deinit) struct diff diff = {0};
    CLEANUP(scaling_deinit) struct scaling scaling = {0};
    if (request->count > 1) {
        diff_init(&diff, runs.items[0], analysis);
        view.diff = &diff;
        struct error *error = scaling_init(&scaling, &runs, request->is_weak);
        view.scaling = error ? NULL : &scaling;
        view.scaling_reason = error ? arena_format(&analysis->arena, "%s", error->message) : NULL;
        error_destroy(error);
    }
    // Only now, since the runs' sites are matched by the text of their lines.
    choose_sources(analysis, &request->sources);
    bool has_source = false;
    struct error *failure =
        output_print(&output, print_page, &(struct whole_page){&view, &code, &has_source});
    progress_end();
    if (!failure && has_source)
        (void)fputs("The page holds the program's source text; `fathom view --no-source` leaves it "
                    "out.\n",
                    stderr);
    return failure;
}
