#include "machine/team.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    STACK_BYTES = 256 * 1024 // the usual 8 MB for each core would exhaust a `ulimit -v`
};

struct member {
    struct team *team;
    pthread_t thread;
    sem_t start;
};

struct team {
    team_job *job; // NULL: end
    void *context;
    sem_t done;
    unsigned size;
    struct member members[];
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *serve(void *argument)
{
    struct member *member = argument;
    struct team *team = member->team;
    for (wait_for(&member->start); team->job; wait_for(&member->start)) {
        team->job(team->context, (unsigned)(member - team->members));
        sem_post(&team->done);
    }
    return NULL;
}

struct error *team_create(unsigned size, struct team **result)
{
    struct team *team = memory_zeroed(1, sizeof *team + size * sizeof *team->members);
    sem_init(&team->done, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int number = 0;
    while (team->size < size && !number) {
        struct member *member = &team->members[team->size];
        member->team = team;
        sem_init(&member->start, 0, 0);
        number = pthread_create(&member->thread, &attributes, serve, member);
        team->size += !number;
    }
    pthread_attr_destroy(&attributes);
    if (number) {
        team_destroy(team);
        return error_from_errno(number, "cannot start %u threads", size);
    }
    *result = team;
    return NULL;
}

void team_destroy(struct team *team)
{
    if (!team)
        return;
    team->job = NULL;
    for (unsigned i = 0; i < team->size; i++) {
        sem_post(&team->members[i].start);
        pthread_join(team->members[i].thread, NULL);
    }
    free(team);
}

void team_run(struct team *team, unsigned members, team_job *job, void *context)
{
    team->job = job;
    team->context = context;
    for (unsigned i = 0; i < members; i++)
        sem_post(&team->members[i].start);
    for (unsigned i = 0; i < members; i++)
        wait_for(&team->done);
}
