// veperf: the command of NEC's py-veosinfo, with its flags and its layout.
#include "top/views.h"

static const struct command_line line = {
    .name = "veperf",
    .help = "Usage: veperf [-h|--help] [-d|--delay DELAY] [-n|--node NODE] [INTERVALS]\n"
            "Shows the performance of your tasks, or for root of all, on NEC vector engines. On a\n"
            "machine with none it shows those on the CPUs, and a node is a NUMA node.\n"
            "\n"
            "  -d, --delay DELAY  the seconds of one interval (2)\n"
            "  -n, --node NODE    show this node; it can be repeated (default: all)\n"
            "  INTERVALS          stop after this many (default: never)\n"
            "\n"
            "  USRSEC      user time                   VOPRAT      operations in vectors\n"
            "  EFFTIME     user over elapsed time      VTIMERATIO  user time in vector code\n"
            "  MOPS        operations per user second  L1CMISS     time in level 1 misses\n"
            "  MFLOPS      FLOPs per user second       PORTCONF    time in port conflicts\n"
            "  AVGVL       mean vector length          VLLCHIT     loads that hit the last cache\n"
            "\n"
            "~ marks an estimate from the simulation of a job under 'fathom run'.\n"
            "'fathom top --why' gives each figure's source, and says why one is n/a.\n"
            "\n"
            "Examples:\n"
            "  veperf -d 2 -n 0 3\n",
    .short_options = "d:n:",
    .long_options = (const struct option[]){{"delay", required_argument, NULL, 'd'},
                                            {"node", required_argument, NULL, 'n'},
                                            {0}},
    .usage_status = EXIT_USAGE,
};

int main(int argc, char **argv)
{
    struct session session = SESSION_DEFAULTS;
    session.watch.prefers_engines = true;
    for (int option; (option = options_next(&line, argc, argv)) != -1;)
        session_take_option(&session, &line, option);
    session_take_operands(&session, &line, argc, argv);
    *array_push(&session.views) = veperf_view();
    struct watch *watch = NULL;
    struct error *error = watch_create(&session.watch, &watch) ?: session_run(&session, watch);
    return session_finish(&session, watch, error);
}
