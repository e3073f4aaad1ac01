// Two tight loops that only load, in functions named as a runtime's. Only one of them waits.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    LINKS = 10000
};

struct link {
    const struct link *next;
};

static atomic_int is_watched, is_done;

__attribute__((noinline)) void gomp_watch(void)
{
    is_watched = 1;
    while (!is_done)
        continue;
}

__attribute__((noinline)) const struct link *gomp_walk(const struct link *link)
{
    while (link->next)
        link = link->next;
    return link;
}

static void *finish(void *unused)
{
    do
        usleep(30000);
    while (!is_watched);
    usleep(30000);
    is_done = 1;
    return unused;
}

int main(void)
{
    static struct link links[LINKS];
    for (int i = 0; i + 1 < LINKS; i++)
        links[i].next = &links[i + 1];
    pthread_t thread;
    pthread_create(&thread, NULL, finish, NULL);
    gomp_watch();
    pthread_join(thread, NULL);
    return gomp_walk(links) != &links[LINKS - 1];
}
