#include "launch/parallel/pattern.h"

#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define DIGITS "0123456789"
// Slurm's own names have these where a job is no array's task, and in a batch script.
#define NO_ARRAY_INDEX "4294967294"
#define NO_STEP "batch"

enum {
    WIDEST_NUMBER = 10
};

static char *host_name(bool is_short)
{
    struct utsname system = {0};
    uname(&system);
    return memory_checked(strndup(system.nodename, strcspn(system.nodename, is_short ? "." : "")));
}

// Outside a batch job these letters mean nothing, so that a name such as "50%active" stays.
static char *batch_value(int letter, const struct pattern_values *values)
{
    const struct batch_variables *batch = values->batch;
    const char *job = variables_first_set(&batch->job), *step = variables_first_set(&batch->step);
    const char *index = variables_first_set(&batch->array_index), *text = NULL;
    if (!job && !index)
        return NULL;
    job = job ?: values->launch;
    index = index ?: NO_ARRAY_INDEX;
    switch (letter) {
    case 'J':
        return text_format("%s%s%s", job, step ? "." : "", step ?: "");
    case 'N':
        return host_name(true);
    case 't':
        return text_format("%d", MAX_OF(values->rank, 0));
    case 'A':
        return text_copy(variables_first_set(&batch->array_job) ?: job);
    case 'a':
        return text_copy(index);
    case 'b':
        return text_copy(strchr(index, '\0') - 1);
    case 's':
        return text_copy(step ?: NO_STEP);
    case 'n':
        return text_copy(variables_first_set(&batch->node) ?: "0");
    case 'x':
        text = variables_first_set(&batch->name);
        break;
    case 'u':
        text = variables_first_set(&batch->user);
        break;
    case 'S':
        text = variables_first_set(&batch->unique_id);
        break;
    default:
        break;
    }
    return text ? text_copy(text) : NULL;
}

// NULL if the letter stands for nothing.
static char *value_of(int letter, const struct pattern_values *values)
{
    switch (letter) {
    case 'j':
        return text_copy(variables_first_set(&values->batch->job) ?: values->launch);
    case 'h':
        return host_name(false);
    case 'p':
        return text_format("%d", getpid());
    case 'r':
        return text_format("%d", MAX_OF(values->rank, 0));
    default:
        return batch_value(letter, values);
    }
}

// A value is never more than a part of one name. One that is a number gets zeros up to the width.
static void put_value(const char *value, unsigned long width, FILE *out)
{
    size_t digits = strspn(value, DIGITS);
    for (size_t i = digits; digits && i < MIN_OF(width, (unsigned long)WIDEST_NUMBER); i++)
        (void)fputc('0', out);
    for (; *value; value++)
        (void)fputc(*value == '/' ? '-' : *value, out);
}

struct expansion pattern_expand(const char *pattern, struct pattern_values values)
{
    struct expansion expansion = {0};
    size_t size = 0;
    FILE *out = memory_checked(open_memstream(&expansion.name, &size));
    for (const char *at = pattern; *at; at++) {
        const char *letter = *at == '%' ? at + 1 + strspn(at + 1, DIGITS) : "";
        CLEANUP_FREE char *value = *letter ? value_of(*letter, &values) : NULL;
        if (!value) {
            (void)fputc(*at, out);
            at += at[0] == '%' && at[1] == '%';
            continue;
        }
        put_value(value, strchr("hNuxS", *letter) ? 0 : strtoul(at + 1, NULL, 10), out);
        expansion.differs_by_host |= strchr("hNn", *letter) != NULL;
        expansion.differs_by_rank |= strchr("prt", *letter) != NULL;
        at = letter;
    }
    (void)fclose(out);
    return expansion;
}
