// Prints its pid, and then the number of every signal that it gets. SIGRTMAX ends it.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (argc > 1)
        setpgid(0, 0);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    for (int number; sigwait(&all, &number) == 0 && number != SIGRTMAX;)
        dprintf(STDOUT_FILENO, "%d\n", number);
    return 0;
}
