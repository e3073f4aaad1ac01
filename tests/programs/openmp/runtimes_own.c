// Constructs around which LLVM's runtime has regions or a life of its own: `runtimes_own WAY`.
#include <omp.h>
#include <string.h>
#include <unistd.h>

static void pair(void)
{
#pragma omp parallel num_threads(2)
    usleep(1000);
}

static void league(int teams)
{
#pragma omp teams num_teams(teams) thread_limit(2)
    {
#pragma omp parallel num_threads(2)
        usleep(1000);
    }
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    if (strcmp(way, "teams") == 0) {
        league(2);
        league(1);
    } else if (strcmp(way, "target") == 0) {
#pragma omp target nowait
        usleep(1000);
#pragma omp taskwait
    } else if (strcmp(way, "last") != 0) {
        pair();
        omp_pause_resource_all(strcmp(way, "hard") == 0 ? omp_pause_hard : omp_pause_soft);
        omp_get_max_threads();
    }
    pair();
    if (strcmp(way, "last") == 0)
        omp_pause_resource_all(omp_pause_hard);
}
