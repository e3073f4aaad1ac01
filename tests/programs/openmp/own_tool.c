// A program with an OMPT tool of its own.
#include <omp-tools.h>
#include <stdio.h>

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    return puts("tool") > 0;
}

static void finalize(ompt_data_t *data)
{
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, finalize};
    return &tool;
}

int main(void)
{
#pragma omp parallel num_threads(1)
    puts("region");
    return 0;
}
