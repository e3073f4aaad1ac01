// Loops whose trip counts follow from the arguments: ROUNDS, ROWS and COLUMNS. A comment names the
// first line of each loop.
#include <cstdio>
#include <list>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

// Makes a function so long that only the parts of it that ran are decoded.
#if defined(LONG_FUNCTIONS)
#define MAYBE_LONG() __asm__ volatile("jmp 1f; .skip 17000; 1:")
#else
#define MAYBE_LONG()
#endif

namespace
{

volatile long sink;

struct Matrix {
    Matrix(int rows, int columns) : rows(rows), columns(columns), cells(size_t(rows) * columns)
    {
    }

    double &operator()(int row, int column)
    {
        return cells[size_t(row) * columns + column];
    }

    APART void sweep(int rounds)
    {
        for (int round = 0; round < rounds; round++) { // sweep rounds
            for (int i = 0; i < rows; i++) {           // sweep rows
                for (int j = 0; j < columns; j++) {    // sweep columns
                    (*this)(i, j) = 0.5 * (*this)(i, j) + 1;
                    sink = j;
                }
            }
            sink = round;
        }
    }

    int rows, columns;
    std::vector<double> cells;
};

template <typename Container> APART void visit(const Container &items)
{
    for (const auto &item : items) // range
        sink = item;
}

APART int search(const std::vector<int> &keys, int key)
{
    for (auto at = keys.begin(); at != keys.end(); ++at) { // search
        sink = *at;
        if (*at == key)
            return 1;
    }
    return 0;
}

template <typename Body> inline __attribute__((always_inline)) void repeat(int count, Body body)
{
    for (int i = 0; i < count; i++) // around lambda
        body(i);
}

APART void check(int number)
{
    sink = number;
    if (number % 10 == 3)
        throw std::runtime_error("refused");
}

APART void catch_some(int count)
{
    MAYBE_LONG();
    for (int i = 0; i < count; i++) { // catches
        try {
            check(i);
        } catch (const std::runtime_error &) {
            sink = -1;
        }
    }
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int rounds = std::stoi(argv[1]), rows = std::stoi(argv[2]), columns = std::stoi(argv[3]);
    Matrix matrix(rows, columns);
    matrix.sweep(rounds);
    std::vector<int> keys(columns);
    std::iota(keys.begin(), keys.end(), 0);
    visit(keys);
    visit(std::list<int>(rows));
    sink = search(keys, rows) + search(keys, -1);
    repeat(columns, [&](int i) {
        sink = keys[i] * 3;
        sink = sink + i;
    });
    catch_some(columns);
    std::printf("%g\n", matrix(0, 0));
    return 0;
}
