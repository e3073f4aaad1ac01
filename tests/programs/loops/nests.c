// Loops whose trip counts follow from the arguments: ROUNDS, ROWS and COLUMNS. A comment names the
// first line of each loop.
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

// Makes a function so long that only the parts of it that ran are decoded.
#if defined(LONG_FUNCTIONS)
#define MAYBE_LONG() __asm__ volatile("jmp 1f; .skip 17000; 1:")
#else
#define MAYBE_LONG()
#endif

enum {
    MOST = 4096
};

static double grid[64][MOST];
static int keys[MOST];
static volatile long sink;

struct link {
    struct link *next;
};

static struct link links[MOST];

APART static void sweep(int rounds, int rows, int columns)
{
    for (int round = 0; round < rounds; round++) { // sweep rounds
        for (int i = 0; i < rows; i++) {           // sweep rows
            for (int j = 0; j < columns; j++) {    // sweep columns
                grid[i][j] = 0.5 * grid[i][j] + 1;
                sink = j; // end of sweep columns
            }
        }
        sink = round; // end of sweep rounds
    }
}

APART static void triangle(int rows)
{
    for (int i = 0; i < rows; i++)   // triangle rows
        for (int j = 0; j <= i; j++) // triangle columns
            sink += j;
}

APART static int search(int key, int count)
{
    MAYBE_LONG();
    for (int i = 0; i < count; i++) { // search
        sink = i;
        if (keys[i] == key)
            return i;
    }
    return -1;
}

APART static void leave_nest(int rows, int columns)
{
    MAYBE_LONG();
    for (int i = 0; i < rows; i++) {        // leave rows
        for (int j = 0; j < columns; j++) { // leave columns
            sink = j;
            if (keys[j] == columns / 2 && keys[i] == rows / 2)
                goto found;
        }
    }
found:
    sink = 0;
}

APART static void skip_some(int count)
{
    for (int i = 0; i < count; i++) { // skip
        if (keys[i] % 3 == 0)
            continue;
        sink = i;
    }
}

static inline __attribute__((always_inline)) double weigh(double x)
{
    double square = x * x;
    double cube = square * x;
    return 3 * cube - 2 * square + x;
}

static inline __attribute__((always_inline)) void spin(int count)
{
    for (int k = 0; k < count; k++) // inlined
        sink = k;
}

APART static double around_inlined(int rows, int columns)
{
    double sum = 0;
    for (int i = 0; i < rows; i++) { // around inlined
        sum = weigh(sum + grid[i][0]) / 100;
        spin(columns);
    }
    return sum;
}

APART static long callee(long x)
{
    sink = x;
    return x + sink;
}

APART static void call_in_body(int count)
{
    MAYBE_LONG();
    for (int i = 0; i < count; i++) { // calls
        if (callee(i) < 0)
            abort();
    }
}

#define CASES(a, b, c, d, e, f) \
    case 0:                     \
        sink += (a);            \
        break;                  \
    case 1:                     \
        sink ^= (b);            \
        break;                  \
    case 2:                     \
        sink *= (c);            \
        break;                  \
    case 3:                     \
        sink = callee(d);       \
        break;                  \
    case 4:                     \
        sink |= (e);            \
        break;                  \
    case 5:                     \
        sink /= (f);            \
        break

APART static void switches(int rows, int columns)
{
    MAYBE_LONG();
    for (int i = 0; i < columns; i++) { // first switch
        switch (keys[i] & 7) {
            CASES(1, 2, 3, 4, 5, 6);
        case 6:
            for (int j = 0; j < rows; j++) // in a case
                sink = j;
            break;
        default:
            break;
        }
    }
    for (int i = 0; i < rows; i++) { // second switch
        switch (keys[i] & 7) {
            CASES(7, 8, 9, 10, 11, 12);
        default:
            break;
        }
    }
}

APART static void chase(const struct link *link)
{
    while (link) { // chase
        sink = 1;
        link = link->next;
    }
}

// Each side of the test has a way back of its own, of which compilers make two loops.
APART static int halve(int count, int key)
{
    int low = 0;
    for (int high = count; low < high;) { // halve
        int middle = low + (high - low) / 2;
        if (keys[middle] < key) {
            sink = low = middle + 1;
            continue;
        }
        high = middle;
    }
    return low;
}

APART static void test_last(int count)
{
    do { // do
        sink += count;
        sink ^= 5;
    } while (--count > 0);
}

APART static void scale(double *restrict to, const double *restrict from, int count)
{
    for (int i = 0; i < count; i++) // vector
        to[i] = 3 * from[i] + 1;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int rounds = (int)strtol(argv[1], NULL, 10), rows = (int)strtol(argv[2], NULL, 10);
    int columns = (int)strtol(argv[3], NULL, 10);
    for (int i = 0; i < columns; i++) {
        keys[i] = i;
        links[i].next = i + 1 < columns ? &links[i + 1] : NULL;
    }
    sweep(rounds, rows, columns);
    triangle(rows);
    sink = search(rows, columns) + search(-1, columns);
    leave_nest(rows, columns);
    skip_some(columns);
    double sum = around_inlined(rows, columns);
    call_in_body(columns);
    switches(rows, columns);
    chase(links);
    test_last(columns);
    sink = halve(columns, rows);
    for (int count = 1; count <= rows; count++)
        scale(grid[0], grid[1], columns + count);
    printf("%g\n", sum);
    return 0;
}
