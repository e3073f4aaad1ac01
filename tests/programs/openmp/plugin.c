// A library with a parallel region that works only if all its calls reach the same libgomp.
#include <omp.h>

int sum_of_thread_numbers(void)
{
    int sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
    sum += omp_get_thread_num();
    return sum;
}
