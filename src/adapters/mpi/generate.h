// Makes the wrappers of table.def, and the function WRAP_ALL that puts them in place. It is
// included once for the plain forms and once, with LARGE_COUNTS, for those of MPI 4 that end in _c.
//
// A wrapper takes the place of both MPI_X and PMPI_X. Every Fortran and C++ binding ends in one of
// the two, so a call counts once and with C's arguments, whatever language it came from.
//
// A row is CALL(name, class, (parameters), scope, effect). The scope finds the ranks that take
// part, before the call. The effect tells what was moved, after a call that has succeeded. The
// class POLL is WAIT for a call that never blocks, and so need not be timed each time.
#include <fathom.h>

#include "adapters/mpi/collectives.h"
#include "adapters/mpi/parameters.h"
#include "adapters/mpi/requests.h"
#include "adapters/mpi/thread.h"
#include "base/macros.h"
#include "runtime/binding/binding.h"

enum {
    SITE_CLASS_POLL = SITE_CLASS_COUNT
};
#define IS_POLL(class) ((int)JOIN(SITE_CLASS_, class) == SITE_CLASS_POLL)
#define CLASS_OF(class) \
    (IS_POLL(class) ? SITE_CLASS_WAIT : (enum site_class)JOIN(SITE_CLASS_, class))
#define FOR_CLASS(class, function) __builtin_choose_expr(IS_POLL(class), function##_poll, function)

// Scopes
#define ALONE (call.comm = (struct communicator){0})
#define ON_COMM          \
    (call.handle = comm, \
     call.comm = comm == mpi.comm_world ? world : scope_find(SCOPE_COMM, HANDLE(comm)))
#define ON_WINDOW (call.comm = scope_find(SCOPE_WINDOW, HANDLE(window)))
#define ON_FILE (call.comm = scope_find(SCOPE_FILE, HANDLE(file)))
#define FREES(kind, pointer) (call.comm = scope_forget(kind, (pointer) ? HANDLE(*(pointer)) : 0))

// Parts of effects
#define NOTHING ((void)0)
#define BYTES mpi_bytes(count, type)
#define IN_BYTES mpi_bytes(in_count, in_type)
#define AT_MOST(room) (call.measured.received = MIN_OF(call.measured.received, room))
#define KEEP(kind, handle) scope_derive(kind, HANDLE(handle), &call.comm)
#define EXPECT(room) request_expect(&call, *request, room)
#define PLAN request_plan(&call, *request)
#define TRACE_FORM(request_) IF_TRACED((call.request = (request_), call.root = -1))
#define TRACE_SEND IF_TRACED(mpi_trace_send(&call, peer, tag, BYTES))
#define TRACE_POST(peer, tag, room) \
    TRACE_FORM(request);            \
    IF_TRACED(mpi_trace_posted(&call, peer, tag, room))
#define TRACE_RECEIPT IF_TRACED(mpi_trace_received(&call, status, call.measured.received))
#define TRACE_ROOT IF_TRACED(call.root = root)
#define TRACE_COLLECTIVE IF_TRACED(mpi_trace_collective(&call))
#define TRACE_LOCK(kind) IF_TRACED(mpi_trace_lock(&call, TRACE_ITEM_##kind, peer))
#define SAME(count_, type_) (&(struct pieces){.count = (count_), .type = (type_)})
#if LARGE_COUNTS
#define EACH(counts_, ...) (&(struct pieces){.large_counts = (counts_), __VA_ARGS__})
#define SUFFIXED(name) name##_c
#else
#define EACH(counts_, ...) (&(struct pieces){.counts = (counts_), __VA_ARGS__})
#define SUFFIXED(name) name
#endif

#define JOIN(a, b) JOIN_NOW(a, b)
#define JOIN_NOW(a, b) a##b
#define QUOTE(word) QUOTE_NOW(word)
#define QUOTE_NOW(word) #word
#define ITEMS(...) __VA_ARGS__
#define NAMED(prefix, name) JOIN(prefix, SUFFIXED(name))
#define NAME_TEXT(name) PREFIX QUOTE(SUFFIXED(name))
#define PREFIX "MPI_"

// The tests' build compares each wrapper with mpi.h, as far as that declares it.
#define SAME_AS_DECLARED(name)                                                         \
    _Static_assert(__builtin_types_compatible_p(__typeof__(NAMED(PMPI_, name)),        \
                                                __typeof__(NAMED(wrapper_of_, name))), \
                   NAME_TEXT(name) " is declared otherwise");
#ifdef STANDARD_ABI
#undef CHECK_DECLARATIONS
#define CHECK_DECLARATIONS 0
#endif
#if CHECK_DECLARATIONS && MPI_VERSION >= 4
#define CHECK4(name) SAME_AS_DECLARED(name)
#else
#define CHECK4(name)
#endif
#if CHECK_DECLARATIONS && !LARGE_COUNTS
#define CHECK(name) SAME_AS_DECLARED(name)
#else
#define CHECK(name) CHECK4(name)
#endif

// Rows. CALL4 is a function that came with MPI 4, which a newer library than its mpi.h may have.
#define AROUND(name, class, names, scope, before, after) \
    WRAPPER(name, class, (DECLARED names), names, scope, before, after) CHECKED(CHECK, name)
#define ON_SUCCESS(...)                \
    if (result == MPI_SUCCESS) {       \
        mpi_learn_communicator(&call); \
        __VA_ARGS__;                   \
    }
#define UNCHECKED(name, class, names, scope, ...) \
    WRAPPER(name, class, (DECLARED names), names, scope, NOTHING, ON_SUCCESS(__VA_ARGS__))
#define CALL(...) CALL_CHECKED_BY(CHECK, __VA_ARGS__)
#define CALL4(...) CALL_CHECKED_BY(CHECK4, __VA_ARGS__)
#define CALL_CHECKED_BY(check, name, ...) UNCHECKED(name, __VA_ARGS__) CHECKED(check, name)
// A blocking form, and one that also gives a request.
#define TWO_FORMS(name, immediate, class, names, scope, ...)       \
    CALL(name, class, names, scope, TRACE_FORM(NULL); __VA_ARGS__) \
    CALL(immediate, class, (ITEMS names, request), scope, TRACE_FORM(request); __VA_ARGS__)
#define PERSISTENT(name, class, names, ...) \
    CALL(name, class, names, ON_COMM, PLAN; TRACE_FORM(request); __VA_ARGS__)
#define WITH_PERSISTENT(name, immediate, class, names, ...)        \
    TWO_FORMS(name, immediate, class, names, ON_COMM, __VA_ARGS__) \
    PERSISTENT(name##_init, class, (ITEMS names, request), __VA_ARGS__)
#define COLLECTIVE(name, immediate, names, ...)                                           \
    TWO_FORMS(name, immediate, COLLECTIVE, names, ON_COMM, __VA_ARGS__; TRACE_COLLECTIVE) \
    ALSO_AS_EXTENSION(name##_init)                                                        \
    CALL4(name##_init, COLLECTIVE, (ITEMS names, info, request), ON_COMM, PLAN;           \
          TRACE_FORM(request); __VA_ARGS__; TRACE_COLLECTIVE)
// Its status tells how much it has received.
#define RECEIVING(name, class, names, scope, ...)                             \
    AROUND(name, class, names, scope, status = mpi_status_for(&call, status), \
           ON_SUCCESS(mpi_moved(&call, 0, mpi_bytes_in_status(status)); __VA_ARGS__))
// It takes a message even if that is too long, so a trace must count it then too.
#define MATCHING(name, class, names, moved, traced)                             \
    AROUND(name, class, names, ON_COMM, status = mpi_status_for(&call, status), \
           ON_SUCCESS(mpi_moved(&call, 0, mpi_bytes_in_status(status)); moved)  \
               IF_TRACED(if (!result || mpi_error_class(result) == MPI_ERR_TRUNCATE) { traced; }))
// It tells which requests are complete, and leaves them to the program.
#define INQUIRING(name, names, done, indexes, statuses, status_count) \
    WRAPPER(name, POLL, (DECLARED names), names, ALONE,               \
            statuses = statuses_for(statuses, status_count),          \
            ON_SUCCESS(                                               \
                requests_seen_complete(&call.measured, request_values, done, indexes, statuses)))
// Only a trace needs its status. A message that a probe takes counts as received there.
#define PROBING(name, class, names, found, ...)                                            \
    AROUND(name, class, names, ON_COMM, IF_TRACED(status = mpi_status_for(&call, status)), \
           ON_SUCCESS(if (found) IF_TRACED(__VA_ARGS__)))
#define IGNORED_status MPI_STATUS_IGNORE
#define IGNORED_statuses MPI_STATUSES_IGNORE
#define COMPLETING(name, class, names, length, requests, statuses, status_count, done, indexes)   \
    AROUND(name, class, names, ALONE;                                                             \
           IF_TRACED(receives_wait_begins()), struct completion completion;                       \
           statuses = completion_begin(&completion, length, requests, statuses, status_count,     \
                                       IGNORED_##statuses),                                       \
           completion_end(&completion, &call.measured, result, has_statuses(result) ? (done) : 0, \
                          indexes))

// First the wrappers. Their symbols are MPI's, which is how samples will name them.
#define HEAD(name, parameters)                             \
    static __typeof__(int parameters) *NAMED(real_, name); \
    static int NAMED(wrapper_of_, name)                    \
    parameters __asm__(NAME_TEXT(name));                   \
    static int NAMED(wrapper_of_, name) parameters
#define WRAPPER(name, class, parameters, arguments, scope, before, after)                          \
    HEAD(name, parameters)                                                                         \
    {                                                                                              \
        static const struct operation operation = {NAME_TEXT(name), CLASS_OF(class)};              \
        struct mpi_call call;                                                                      \
        call.handle = mpi.comm_null;                                                               \
        call.plan = NULL;                                                                          \
        scope;                                                                                     \
        if (!FOR_CLASS(class, site_enter)(&call.measured, &operation, __builtin_return_address(0), \
                                          call.comm.members))                                      \
            return NAMED(real_, name) arguments;                                                   \
        before;                                                                                    \
        int result = NAMED(real_, name) arguments;                                                 \
        FOR_CLASS(class, site_stop)(&call.measured);                                               \
        after;                                                                                     \
        FOR_CLASS(class, site_leave)(&call.measured);                                              \
        return result;                                                                             \
    }
#define UNMEASURED(name, ...) UNDECLARED(name, __VA_ARGS__) CHECKED(CHECK, name)
#define UNDECLARED(name, names, before)  \
    HEAD(name, (DECLARED names))         \
    {                                    \
        before;                          \
        return NAMED(real_, name) names; \
    }
#define CHECKED(check, name) check(name)
// Before MPI 4, Open MPI had this function with the prefix MPIX_.
#define ALSO_AS_EXTENSION(name)

#include "adapters/mpi/table.def"

// Then their list. PMPI_X comes last, so it is the one that is called.
#undef WRAPPER
#undef UNDECLARED
#undef CHECKED
#undef ALSO_AS_EXTENSION
#define BINDING(prefix, name) \
    {prefix QUOTE(SUFFIXED(name)), NAMED(wrapper_of_, name), (void **)&NAMED(real_, name)},
#define WRAPPER(name, ...) BINDING(PREFIX, name) BINDING("P" PREFIX, name)
#define ALSO_AS_EXTENSION(name) BINDING("MPIX_", name) BINDING("PMPIX_", name)
#define UNDECLARED WRAPPER
#define CHECKED(check, name)

bool WRAP_ALL(const struct library *library)
{
    static const struct binding bindings[] = {
#include "adapters/mpi/table.def"
    };
    return binding_wrap(library, bindings, COUNT_OF(bindings));
}
