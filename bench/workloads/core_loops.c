// Loops whose data fits in L1 and whose branches can be predicted, for core_driver.c. Each writes
// only `a`; `b` and `c` hold numbers between 1 and 2, and `at` a permutation.
#include <math.h>
#include <stdint.h>

#define ARRAY(type, name) __attribute__((unused)) type *restrict name
#define LOOP(name)                                                                       \
    __attribute__((noinline)) void name(int n, ARRAY(double, a), ARRAY(const double, b), \
                                        ARRAY(const double, c), ARRAY(const int, at))
#define EACH for (int i = 0; i < n; i++)
#define SINGLES(array) ((float *restrict)(array))

// clang-format off
LOOP(c_triad) { EACH a[i] = b[i] + 3.0 * c[i]; }
LOOP(c_scale_single) { EACH SINGLES(a)[i] = 1.5F * (float)at[i]; }
LOOP(c_sum) { double s = 0; EACH s += b[i]; a[0] = s; }
LOOP(c_dot) { double s = 0; EACH s += b[i] * c[i]; a[0] = s; }
LOOP(c_maximum) { double m = 0; EACH m = b[i] > m ? b[i] : m; a[0] = m; }
LOOP(c_recurrence) { double x = 1; EACH a[i] = x = 0.5 * x + b[i]; }
LOOP(c_divide) { EACH a[i] = b[i] / c[i]; }
LOOP(c_normalize) { EACH a[i] = b[i] / sqrt(b[i] * b[i] + c[i] * c[i]); }
LOOP(c_fraction) { double x = 1; EACH x = b[i] + 1 / x; a[0] = x; }
LOOP(c_stencil) { for (int i = 2; i < n - 2; i++) a[i] = 0.2 * (b[i - 2] + b[i - 1] + b[i] + b[i + 1] + b[i + 2]); }
LOOP(c_gather) { EACH a[i] = b[at[i]] * c[i]; }
LOOP(c_scatter) { EACH a[at[i]] = b[i] + c[i]; }
LOOP(c_chase) { int k = 0; EACH k = at[k]; a[0] = k; }
LOOP(c_remainder) { int s = 0, m = at[3] + 7; EACH s += (at[i] + 100000) % m; a[0] = s; }
LOOP(c_integer_sum) { int s = 0; EACH s += at[i] * at[i] ^ i; a[0] = s; }
LOOP(c_select) { EACH a[i] = b[i] > 1.99 ? c[i] * c[i] : b[i] - 1; }
// clang-format on

LOOP(c_polynomial)
{
    EACH
    {
        double x = b[i];
        a[i] = 1 + x * (2 + x * (3 + x * (4 + x * (5 + x * (6 + x * (7 + x * (8 + x * 9)))))));
    }
}

LOOP(c_complex)
{
    for (int i = 0; i < n - 1; i += 2) {
        a[i] = b[i] * c[i] - b[i + 1] * c[i + 1];
        a[i + 1] = b[i] * c[i + 1] + b[i + 1] * c[i];
    }
}

LOOP(c_hash)
{
    uint64_t hash = 14695981039346656037U;
    EACH hash = (hash ^ (uint64_t)at[i]) * 1099511628211U;
    a[0] = (double)(hash >> 12);
}

LOOP(c_random)
{
    uint64_t x = (uint64_t)at[0] + 1;
    EACH
    {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
        a[i] = (double)(int64_t)(x >> 11) * 0x1p-53;
    }
}

LOOP(c_kahan)
{
    double sum = 0, lost = 0;
    EACH
    {
        double term = b[i] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    a[0] = sum;
}

// The sum may be one of the terms, for all that the compiler knows.
__attribute__((noinline)) void c_through_memory(int n, double *a, const double *b)
{
    a[0] = 0;
    EACH a[0] += b[i];
}

LOOP(c_short_rows)
{
    int length = n / 170;
    for (int row = 0; row < n / 8; row++) {
        double sum = 0;
        for (int k = 0; k < length; k++)
            sum += b[8 * row + k] * c[at[8 * row + k]];
        a[row] = sum;
    }
}

LOOP(c_matrix)
{
    int order = n / 32;
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < order; j++) {
            double sum = 0;
            for (int k = 0; k < order; k++)
                sum += b[i * order + k] * c[k * order + j];
            a[i * order + j] = sum;
        }
}

LOOP(c_forces)
{
    double fx = 0, fy = 0;
    EACH
    {
        double dx = b[i] - 0.5, dy = c[i] - 0.25, square = dx * dx + dy * dy;
        if (i % 4 != 3) {
            double inverse = 1 / square, sixth = inverse * inverse * inverse;
            double force = 48 * sixth * (sixth - 0.5) * inverse;
            fx += force * dx;
            fy += force * dy;
        }
    }
    a[0] = fx + fy;
}
