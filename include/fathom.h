/* fathom's regions: mark stretches of a program, and get their times and counts.
 *
 * Link with -lfathom; nothing needs setting up. Any thread may make any call at any time, in signal
 * handlers and destructors too. No call stops the program or changes errno: misuse is noted in the
 * report. With FATHOM_DISABLE defined, the calls compile to nothing and no library is needed.
 */
#ifndef FATHOM_H
#define FATHOM_H

#include <stddef.h>
#include <stdint.h>

#define FATHOM_NO_COUNT (-1)

#if defined(__GNUC__)
#define FATHOM_INLINE_ __inline__ __attribute__((__always_inline__, __artificial__))
#else
#define FATHOM_INLINE_ inline
#endif

/* Stands for a label. It serves all threads, and lasts as long as the process and its forks. */
typedef const struct fathom_region *fathom_handle;

#ifndef FATHOM_DISABLE

#if defined(__clang__)
#define FATHOM_API_ __attribute__((__visibility__("default"), __nothrow__, __not_tail_called__))
#elif defined(__GNUC__)
#define FATHOM_API_ __attribute__((__visibility__("default"), __nothrow__, __noplt__))
#else
#define FATHOM_API_
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A call of a region lasts from a begin to the same thread's end with an equal label. Regions may
 * nest, recurse and overlap. The label is copied. */
FATHOM_API_ void fathom_begin(const char *label);
FATHOM_API_ void fathom_end(const char *label);

/* NULL if the process cannot be measured. The calls below accept that, and do nothing. */
FATHOM_API_ fathom_handle fathom_handle_of(const char *label);

/* As fathom_begin and fathom_end, with which they can be mixed, but they never read the label. */
FATHOM_API_ void fathom_enter(fathom_handle region);
FATHOM_API_ void fathom_leave(fathom_handle region);

/* For interpreters and generated code: the report shows this place, and not the caller's. */
FATHOM_API_ void fathom_enter_at(fathom_handle region, const char *file, int line);
FATHOM_API_ void fathom_leave_at(fathom_handle region, const char *file, int line);

/* A number for fathom_read, valid in all threads: of "wall_ns", "cpu_ns", a count such as "flops"
 * or an event as given to `fathom run -e`. FATHOM_NO_COUNT if this run does not count it. */
FATHOM_API_ int fathom_counter(const char *name);

/* The calling thread's running totals, from an arbitrary start: subtract two readings. A value that
 * cannot be had is FATHOM_NO_COUNT. */
FATHOM_API_ void fathom_read(const int *counters, size_t count, int64_t *values);

/* Stop and restart the recording of `fathom run --trace`, for all threads of the process. They do
 * not nest, and the profile goes on. */
FATHOM_API_ void fathom_trace_pause(void);
FATHOM_API_ void fathom_trace_resume(void);

/* An end that the compiler turned into a jump would lose its line. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__)
FATHOM_API_ void fathom_end_call_(const char *label) __asm__("fathom_end");
FATHOM_API_ void fathom_leave_call_(fathom_handle region) __asm__("fathom_leave");

extern __attribute__((__gnu_inline__, __nothrow__)) FATHOM_INLINE_ void
fathom_end(const char *label)
{
    fathom_end_call_(label);
    __asm__ __volatile__("");
}

extern __attribute__((__gnu_inline__, __nothrow__)) FATHOM_INLINE_ void
fathom_leave(fathom_handle region)
{
    fathom_leave_call_(region);
    __asm__ __volatile__("");
}
#endif

#ifdef __cplusplus
}
#endif

#else /* Arguments are still evaluated, so that the program does the same. */

#define fathom_begin(label) ((void)(label))
#define fathom_end(label) ((void)(label))
#define fathom_trace_pause() ((void)0)
#define fathom_trace_resume() ((void)0)
#define fathom_enter(region) ((void)(region))
#define fathom_leave(region) ((void)(region))
#define fathom_enter_at(region, file, line) ((void)(region), (void)(file), (void)(line))
#define fathom_leave_at(region, file, line) ((void)(region), (void)(file), (void)(line))

static FATHOM_INLINE_ fathom_handle fathom_handle_of(const char *label)
{
    (void)label;
    return NULL;
}

static FATHOM_INLINE_ int fathom_counter(const char *name)
{
    (void)name;
    return FATHOM_NO_COUNT;
}

static FATHOM_INLINE_ void fathom_read(const int *counters, size_t count, int64_t *values)
{
    (void)counters;
    while (count-- > 0)
        values[count] = FATHOM_NO_COUNT;
}

#endif

#ifdef __cplusplus
extern "C++" {
namespace fathom
{
/* Files that differ in FATHOM_DISABLE can be linked together. */
#ifdef FATHOM_DISABLE
inline namespace disabled
#else
inline namespace enabled
#endif
{

/* A call of a region that lasts until the guard's scope is left, by an exception too. */
class scope
{
  public:
    FATHOM_INLINE_ explicit scope(fathom_handle region) noexcept : region_(region)
    {
        fathom_enter(region_);
    }

    FATHOM_INLINE_ explicit scope(const char *label) noexcept : scope(fathom_handle_of(label))
    {
    }

    template <class String, class = decltype(static_cast<const String *>(nullptr)->c_str())>
    FATHOM_INLINE_ explicit scope(const String &label) noexcept : scope(label.c_str())
    {
    }

    FATHOM_INLINE_ ~scope()
    {
        fathom_leave(region_);
    }

    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

  private:
    fathom_handle region_;
};

} /* namespace */
} /* namespace fathom */
}
#endif

#endif
