// The shares are what the fixes removed in small programs with one such fault each. They are near 1
// where the fix does away with the calls, and lower where it only makes them cheaper.
#include "analysis/diagnosis/library_advice.h"

#include <fnmatch.h>

#include "analysis/diagnosis/build.h"
#include "base/text.h"

struct caller {
    struct build build;
    enum language language;
    bool is_in_long_loop; // so that a compiler could vectorise the calls
};

static profile_id function_of(const struct analysis *analysis, const struct library_call *call)
{
    return analysis->profile->locations.items[call->own].function;
}

// A container shows C++ where the file's name does not, as in a header.
static enum language language_of(const struct analysis *analysis, const struct library_call *call)
{
    enum language language = build_language_of(analysis->profile, function_of(analysis, call));
    return language == LANGUAGE_C && call->is_in_container ? LANGUAGE_CXX : language;
}

static struct caller caller_of(struct analysis *analysis, const struct library_call *call)
{
    const uint64_t fewest_trips = 8;
    const struct loop *loop = call->loop;
    return (struct caller){build_of(analysis, function_of(analysis, call), NULL),
                           language_of(analysis, call),
                           loop && loop->iterations >= fewest_trips * loop->entries};
}

static bool has_fast_math(const struct caller *caller)
{
    return build_has(&caller->build, "-ffast-math") || build_has(&caller->build, "-Ofast");
}

static const char *vector_math(struct arena *arena, const struct caller *caller)
{
    if (!caller->is_in_long_loop)
        return "Or use a short polynomial, where fewer digits will do.";
    const struct build *build = &caller->build;
    bool vectorises = build_vectorizes(build) || build_has(build, "-O3");
    const char *flags = arena_format(
        arena, "%s%s%s%s", vectorises ? "" : " -O3", has_fast_math(caller) ? "" : " -ffast-math",
        build_names_a_cpu(build) ? "" : " -march=native",
        build->is_clang && !build_has(build, "-fveclib") ? " -fveclib=libmvec" : "");
    if (!*flags)
        return "Or give the calls a simple loop of their own, which can use the vector forms.";
    return arena_format(arena, "Or use the vector forms, with%s%s.", flags,
                        has_fast_math(caller) ? "" : ", which changes rounding");
}

// The letter after _ZGV is the width: b stands for 128 bits on x86-64.
static struct remedy of_vector_math(struct remedy remedy, const struct caller *caller,
                                    const struct library_call *call)
{
    remedy.share = 0.3;
    remedy.advice = "The calls are in vectors already. Compute each value once, in a table or "
                    "outside the loop, if arguments repeat.";
    if (strstr(call->name, "_pow")) {
        remedy.share = 0.75;
        remedy.advice = "Write a fixed power as products and sqrt, or compute it once.";
    } else if (starts_with(call->name, "_ZGVb") && !build_names_a_cpu(&caller->build)) {
        remedy.share = 0.6;
        remedy.advice = "Compute each value once, in a table or outside the loop, if arguments "
                        "repeat. Or use wider vectors, with -march=native.";
    }
    return remedy;
}

static struct remedy of_math(struct arena *arena, const struct caller *caller,
                             const struct library_call *call)
{
    struct remedy remedy = {"math_calls", "Calls of the math library", NULL, 0.85};
    switch (call->function.detail) {
    case MATH_POWER:
        remedy.share = 0.8;
        remedy.advice = arena_format(
            arena, "Write a fixed power as products and sqrt%s, or compute it once. %s",
            caller->language == LANGUAGE_FORTRAN ? " (x**2, not x**2.0)" : "",
            vector_math(arena, caller));
        break;
    case MATH_ROOT:
        remedy.advice =
            starts_with(call->name, "hypot")
                ? "Write sqrt(x*x + y*y), if the squares cannot overflow."
            : has_fast_math(caller) || build_has(&caller->build, "-fno-math-errno")
                ? "Compare squares in place of roots, or let the compiler inline sqrt."
                : "Optimise with -fno-math-errno, which makes sqrt one instruction; and "
                  "see whether its argument is ever negative.";
        break;
    case MATH_ROUNDING:
        remedy.advice =
            !build_names_a_cpu(&caller->build)
                ? "Build with -march=native, which makes floor, ceil, trunc and rint one "
                  "instruction; or convert to an integer type."
                : "Use floor(x + 0.5) or rint, which are one instruction though they "
                  "round halves differently; or convert to an integer type.";
        break;
    case MATH_EXTREME:
        remedy.advice = "Write the comparison out, which is one instruction. It differs for NaN.";
        break;
    case MATH_REMAINDER:
        remedy.advice = "Subtract the period when it is passed, or use x - y * floor(x / y), which "
                        "rounds differently.";
        break;
    case MATH_COMPLEX:
        remedy.advice = "Write the real and imaginary parts out, and compare squared magnitudes. "
                        "That leaves out the checks for overflow and NaN.";
        break;
    case MATH_VECTOR:
        return of_vector_math(remedy, caller, call);
    case MATH_RANDOM:
        remedy.headline = "Calls for random numbers";
        remedy.share = 0.75;
        remedy.advice =
            caller->language == LANGUAGE_FORTRAN
                ? "Fill a whole array with one call of random_number."
                : "Use a small inline generator, such as xoshiro, with a state for each "
                  "thread. The sequence changes.";
        if (call->is_threaded && caller->language != LANGUAGE_FORTRAN) {
            remedy.kind = "contention";
            remedy.headline = "Threads share one generator of random numbers";
        }
        break;
    default:
        remedy.advice = arena_format(
            arena,
            "Compute each value once, in a table or outside the loop, if arguments repeat. %s",
            vector_math(arena, caller));
    }
    return remedy;
}

static struct remedy of_allocation(const struct caller *caller, const struct library_call *call,
                                   bool is_undone)
{
    struct remedy remedy = {"allocation", "Frequent allocation", NULL, 0.95};
    if (call->function.detail == ALLOCATION_GROWTH) {
        remedy.headline = "Growing by reallocation";
        remedy.advice = call->is_in_container
                            ? "Call reserve() with the final size, append in place (s += x, not s "
                              "= s + x), and keep the container between "
                              "uses with clear()."
                            : "Allocate the final size at once, or double the capacity each time.";
    } else if (!is_undone) {
        remedy.share = 0.7;
        remedy.advice =
            caller->language == LANGUAGE_CXX
                ? "Keep the objects in one std::vector, or take them from a pool such as "
                  "std::pmr::monotonic_buffer_resource."
                : "Allocate the objects together in one array, or reuse them.";
    } else if (caller->language == LANGUAGE_FORTRAN) {
        remedy.advice =
            "Allocate the array once, outside the loop. If the compiler made it, for an "
            "automatic array or an expression, pass a work array in or write a loop.";
    } else if (caller->language == LANGUAGE_CXX) {
        remedy.advice = "Create the object once, outside the loop, and reuse it; pass it by "
                        "reference, or use std::array if it is small.";
    } else {
        remedy.advice =
            "Allocate once, outside the loop, and reuse the block; or put a small one on "
            "the stack.";
    }
    return remedy;
}

static struct remedy of_copying(const struct caller *caller, const struct library_call *call)
{
    struct remedy remedy = {"copying", "Copying", NULL, 0.9};
    switch (call->function.detail) {
    case COPYING_FILL:
        remedy.headline = "Filling memory";
        remedy.share = 0.8;
        remedy.advice = "Clear only the part that was used, or let the first write of each element "
                        "take the place of the clearing.";
        break;
    case COPYING_STRING:
        remedy.headline = "Passes over strings";
        remedy.advice = "Keep the string's length in a variable, and append at its known end.";
        break;
    case COPYING_SECTION:
        remedy.headline = "Argument copied in and out";
        remedy.advice = "Declare the dummy argument with an assumed shape, as a(:), or pass a "
                        "contiguous section.";
        break;
    case COPYING_INTRINSIC:
        remedy.headline = "Temporary array";
        remedy.share = 0.8;
        remedy.advice = "Index the array itself in a loop, so that the result is never built.";
        break;
    default:
        remedy.advice =
            caller->language == LANGUAGE_FORTRAN
                ? "Copy only the section that changes, or swap the "
                  "arrays with move_alloc or pointers."
            : call->is_in_container
                ? "Pass the container by reference, or use std::move or std::swap. To insert or "
                  "erase "
                  "at its front, use std::deque."
                : "Copy only the part that changes, or swap pointers to the two buffers.";
    }
    return remedy;
}

static struct remedy of_locking(const struct library_call *call)
{
    if (!call->is_threaded)
        return (struct remedy){"contention", "Frequent locking",
                               "Take the lock once around the loop, or not at all while only one "
                               "thread uses the data.",
                               0.9};
    bool is_openmp = fnmatch("@(GOMP|omp|kmpc)_*", call->name, FNM_EXTMATCH) == 0;
    return (struct remedy){
        "contention", "Threads fight for a lock",
        is_openmp
            ? "Use a reduction, or let each thread gather its own results and merge them once. "
              "Move all other work out of the locked part."
            : "Let each thread gather its own results, and take the lock once to merge them. "
              "Move all other work out of the locked part.",
        0.9};
}

static struct remedy of_formatting(const struct caller *caller, const struct library_call *call)
{
    if (fnmatch("@(fwrite|fread|*put[cs]*|*getc*|fseek*)", call->name, FNM_EXTMATCH) == 0)
        return (struct remedy){"formatted_io", "Input or output in small pieces",
                               "Read or write a whole array with each call.", 0.8};
    static const char *const advice[] = {
        [LANGUAGE_C] =
            "Keep the numbers in binary, a whole array for each fwrite or fread, or write "
            "fewer of them.",
        [LANGUAGE_CXX] = "Keep the numbers in binary, a whole array for each write() or read(); or "
                         "convert them with std::to_chars and std::from_chars.",
        [LANGUAGE_FORTRAN] =
            "Transfer whole arrays with each statement, to a file that is opened with "
            "form='unformatted' and access='stream'.",
    };
    return (struct remedy){"formatted_io", "Formatted input or output", advice[caller->language],
                           0.85};
}

static const char *advice_on_system_calls(const struct caller *caller,
                                          const struct library_call *call)
{
    switch (call->function.detail) {
    case SYSTEM_SYNC:
        return "Synchronise the file once, after all the writes that belong together.";
    case SYSTEM_OPEN:
        return "Open the file once, outside the loop, and keep it open.";
    case SYSTEM_CLOCK:
        return "Read the clock less often: around the loop, or every thousandth iteration.";
    default:
        break;
    }
    if (call->through == SYSTEM_FLUSH)
        return call->is_in_container || caller->language == LANGUAGE_CXX
                   ? "End lines with '\\n' in place of std::endl, and flush only at the end."
                   : "Flush only at the end, so that the buffer can fill.";
    if (call->is_buffered)
        return caller->language == LANGUAGE_FORTRAN
                   ? "Transfer whole arrays with each statement, to a file that stays open."
                   : "Let the stream's buffer fill: keep it open, give it a large buffer with "
                     "setvbuf, and do not seek or flush between small pieces. stderr has none.";
    if (call->function.detail == SYSTEM_TRANSFER)
        return "Move the data in blocks of 64 KB or more, or through a buffer as fwrite and fread "
               "do.";
    return "Make the call once, outside the loop, and keep its result; or do more with each call.";
}

struct remedy remedy_for(struct analysis *analysis, const struct library_call *call, bool is_undone)
{
    struct caller caller = caller_of(analysis, call);
    switch (call->function.work) {
    case WORK_MATH:
        return of_math(&analysis->arena, &caller, call);
    case WORK_ALLOCATION:
        return of_allocation(&caller, call, is_undone);
    case WORK_COPYING:
        return of_copying(&caller, call);
    case WORK_LOCKING:
        return of_locking(call);
    case WORK_FORMATTING:
        return of_formatting(&caller, call);
    default:
        return (struct remedy){"system_calls", "Many small system calls",
                               advice_on_system_calls(&caller, call), 0.98};
    }
}

const char *advice_on_fresh_pages(const struct analysis *analysis, const struct library_call *call)
{
#define KEEP_PAGES \
    " Or make malloc keep its pages: MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000."
    if (fnmatch("@(mmap*|munmap|madvise)", call->callee, FNM_EXTMATCH) == 0)
        return "Map the memory once, outside the loop, and reuse it.";
    static const char *const advice[] = {
        [LANGUAGE_C] = "Allocate once, outside the loop, and reuse the block." KEEP_PAGES,
        [LANGUAGE_CXX] = "Keep the array or container between steps, and reuse it." KEEP_PAGES,
        [LANGUAGE_FORTRAN] =
            "Allocate the array once and pass it in, also in place of an automatic or "
            "temporary one." KEEP_PAGES,
    };
    return advice[language_of(analysis, call)];
}
