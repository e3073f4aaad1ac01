// The calls that gcc made for a parallel region before version 4.9.
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

static void body(void *count)
{
    __atomic_fetch_add((int *)count, 1, __ATOMIC_RELAXED);
}

int main(void)
{
    int count = 0;
    for (int i = 0; i < 2; i++) {
        GOMP_parallel_start(body, &count, 3);
        body(&count);
        GOMP_parallel_end();
    }
    return count != 6;
}
