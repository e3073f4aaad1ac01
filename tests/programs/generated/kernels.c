// The code that compiler.c loads from an object file. It refers to nothing outside itself.
double multiply(long steps, double factor);
double divide(long steps, double one);
double call_back(long steps, double (*function)(long));

double multiply(long steps, double factor)
{
    double product = factor;
    for (long i = 0; i < steps; i++)
        product *= factor; // multiplies
    return product;
}

double divide(long steps, double one)
{
    double sum = one;
    for (long i = 0; i < steps; i++)
        sum = one / (sum + one); // divides
    return sum;
}

double call_back(long steps, double (*function)(long))
{
    volatile double results[40];
    for (int i = 0; i < 4; i++)
        results[i] = function(steps / 4);
    return results[3];
}
