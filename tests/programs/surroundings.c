// Prints all that a process inherits, so that two ways of starting it can be compared.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int descriptors[256];
    for (int fd = 0; fd < 256; fd++)
        descriptors[fd] = fcntl(fd, F_GETFL);
    FILE *out = fopen("surroundings.txt", "w");
    for (int fd = 0; fd < 256; fd++) {
        if (descriptors[fd] >= 0)
            fprintf(out, "descriptor %d flags %o\n", fd, descriptors[fd]);
    }
    for (int i = 0; i < argc; i++)
        fprintf(out, "argument [%s]\n", argv[i]);
    for (char **entry = environ; *entry; entry++)
        fprintf(out, "variable [%s]\n", *entry);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        fprintf(out, "limit %d %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        fprintf(out, "signal %d blocked %d ignored %d\n", number, sigismember(&mask, number),
                action.sa_handler == SIG_IGN);
    }
    int death_signal;
    char name[16];
    prctl(PR_GET_PDEATHSIG, &death_signal);
    prctl(PR_GET_NAME, name);
    fprintf(out, "name %s umask %o group %d session %d death signal %d children %d\n", name,
            umask(0), getpgrp(), getsid(0), death_signal, waitpid(-1, NULL, WNOHANG | __WALL));
    return fclose(out) != 0;
}
