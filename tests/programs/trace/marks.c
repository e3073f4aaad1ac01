// Marks regions: `marks COUNT [pause | kill | fork | hold]`.
#include <fathom.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void mark(const char *label, long count)
{
    for (long i = 0; i < count; i++) {
        fathom_begin(label);
        fathom_end(label);
    }
}

int main(int argc, char **argv)
{
    long count = strtol(argv[1], NULL, 10);
    const char *way = argc > 2 ? argv[2] : "";
    fathom_begin("all");
    mark("step one", count);
    if (strcmp(way, "pause") == 0) {
        fathom_trace_pause();
        mark("step one", 1000);
        fathom_trace_resume();
    } else if (strcmp(way, "kill") == 0) {
        raise(SIGKILL);
    } else if (strcmp(way, "fork") == 0 && fork() > 0) {
        wait(NULL);
    } else if (strcmp(way, "hold") == 0) {
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        getchar();
    }
    mark("step two", 10);
    fathom_end("all");
}
