// Makes 1,000 additions a round, in turn by itself, on a thread and in a child, and writes a dot
// after each. So whenever it is killed, its output says how many it has made, within one round.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *add(void *unused)
{
    volatile double sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += 1;
    return unused;
}

int main(int argc, char **argv)
{
    for (long round = 0; round < atol(argv[1]); round++) {
        pthread_t thread;
        if (round % 3 == 0) {
            add(NULL);
        } else if (round % 3 == 1) {
            pthread_create(&thread, NULL, add, NULL);
            pthread_join(thread, NULL);
        } else if (fork() == 0) {
            add(NULL);
            _exit(0);
        }
        wait(NULL);
        if (write(STDOUT_FILENO, ".", 1) != 1)
            return 1;
        usleep(1000);
    }
    return 7;
}
