// A list whose nodes are linked in random order. The fix links them in address order.
// build: gcc -O2
// kinds: irregular_access
#include "../case.h"

enum {
    N = 1 << 20,
    STEPS = 4
};

struct node {
    struct node *next;
    double mass, spare[6];
};

KERNEL double total(const struct node *p)
{
    double sum = 0;
    for (; p; p = p->next) // HERE
        sum += p->mass;    // HERE
    return sum;
}

int main(void)
{
    struct node *pool = malloc(N * sizeof *pool);
    int *order = malloc(N * sizeof *order);
    for (int i = 0; i < N; i++)
        order[i] = i;
#ifndef FIXED
    for (int i = N - 1; i > 0; i--) {
        int j = rand() % (i + 1), t = order[i];
        order[i] = order[j];
        order[j] = t;
    }
#endif
    for (int i = 0; i < N; i++)
        pool[order[i]] = (struct node){i + 1 < N ? pool + order[i + 1] : 0, i % 5, {0}};
    double sum = 0;
    for (int s = 0; s < STEPS; s++)
        sum += total(pool + order[0]);
    printf("%.6g\n", sum);
}
