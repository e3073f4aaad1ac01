// Operations in OTF2's terms.
#include "render/otf2/archive.h"

static const struct {
    const char *prefix;
    OTF2_Paradigm paradigm;
} paradigms[] = {
    {"MPI_", OTF2_PARADIGM_MPI},        {"omp", OTF2_PARADIGM_OPENMP}, {"sh", OTF2_PARADIGM_SHMEM},
    {"start_pes", OTF2_PARADIGM_SHMEM}, {"upc", OTF2_PARADIGM_UPC},
};

static const struct {
    const char *class;
    OTF2_RegionRole role;
} roles[] = {
    {"send", OTF2_REGION_ROLE_POINT2POINT},  {"receive", OTF2_REGION_ROLE_POINT2POINT},
    {"barrier", OTF2_REGION_ROLE_BARRIER},   {"collective", OTF2_REGION_ROLE_COLL_OTHER},
    {"put", OTF2_REGION_ROLE_RMA},           {"get", OTF2_REGION_ROLE_RMA},
    {"atomic", OTF2_REGION_ROLE_RMA},        {"io", OTF2_REGION_ROLE_FILE_IO},
    {"parallel", OTF2_REGION_ROLE_PARALLEL}, {"loop", OTF2_REGION_ROLE_LOOP},
    {"task", OTF2_REGION_ROLE_TASK},
};

#define COLLECTIVE(name, operation, role)                                     \
    {                                                                         \
        "MPI_" #name, OTF2_COLLECTIVE_OP_##operation, OTF2_REGION_ROLE_##role \
    }

static const struct {
    const char *name;
    OTF2_CollectiveOp operation;
    OTF2_RegionRole role;
} collectives[] = {
    COLLECTIVE(Barrier, BARRIER, BARRIER),
    COLLECTIVE(Bcast, BCAST, COLL_ONE2ALL),
    COLLECTIVE(Scatter, SCATTER, COLL_ONE2ALL),
    COLLECTIVE(Scatterv, SCATTERV, COLL_ONE2ALL),
    COLLECTIVE(Gather, GATHER, COLL_ALL2ONE),
    COLLECTIVE(Gatherv, GATHERV, COLL_ALL2ONE),
    COLLECTIVE(Reduce, REDUCE, COLL_ALL2ONE),
    COLLECTIVE(Allgather, ALLGATHER, COLL_ALL2ALL),
    COLLECTIVE(Allgatherv, ALLGATHERV, COLL_ALL2ALL),
    COLLECTIVE(Alltoall, ALLTOALL, COLL_ALL2ALL),
    COLLECTIVE(Alltoallv, ALLTOALLV, COLL_ALL2ALL),
    COLLECTIVE(Alltoallw, ALLTOALLW, COLL_ALL2ALL),
    COLLECTIVE(Allreduce, ALLREDUCE, COLL_ALL2ALL),
    COLLECTIVE(Reduce_scatter, REDUCE_SCATTER, COLL_ALL2ALL),
    COLLECTIVE(Reduce_scatter_block, REDUCE_SCATTER_BLOCK, COLL_ALL2ALL),
    COLLECTIVE(Scan, SCAN, COLL_OTHER),
    COLLECTIVE(Exscan, EXSCAN, COLL_OTHER),
};

// MPI 4 ends the forms with large counts in _c.
static bool is_form_of(const char *operation, const char *name)
{
    size_t length = strlen(name);
    return strncmp(operation, name, length) == 0 &&
           (!operation[length] || strcmp(operation + length, "_c") == 0);
}

struct meaning meaning_of(const struct trace_name *name)
{
    if (!name->class)
        return (struct meaning){.paradigm = OTF2_PARADIGM_USER,
                                .role = OTF2_REGION_ROLE_CODE,
                                .collective = NO_COLLECTIVE};
    struct meaning meaning = {.paradigm = OTF2_PARADIGM_UNKNOWN,
                              .role = OTF2_REGION_ROLE_FUNCTION,
                              .collective = NO_COLLECTIVE};
    for (size_t i = 0; i < COUNT_OF(paradigms); i++)
        if (strncmp(name->text, paradigms[i].prefix, strlen(paradigms[i].prefix)) == 0)
            meaning.paradigm = paradigms[i].paradigm;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strcmp(name->class, roles[i].class) == 0)
            meaning.role = roles[i].role;
    for (size_t i = 0; i < COUNT_OF(collectives); i++) {
        if (is_form_of(name->text, collectives[i].name)) {
            meaning.collective = collectives[i].operation;
            meaning.role = collectives[i].role;
        }
    }
    return meaning;
}
