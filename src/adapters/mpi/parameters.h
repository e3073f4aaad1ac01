// The type of each parameter that table.def names. LARGE_COUNTS chooses those of the _c forms.
#pragma once

#include "adapters/mpi/library.h"

#if LARGE_COUNTS
typedef MPI_Count count_number;
typedef MPI_Aint offset_number;
#else
typedef int count_number;
typedef int offset_number;
#endif

typedef count_number type_of_count, type_of_in_count, type_of_target_count, *type_of_count_out;
typedef const count_number *type_of_counts, *type_of_in_counts;
typedef offset_number type_of_unit;
typedef const offset_number *type_of_offsets, *type_of_in_offsets;
typedef MPI_Count type_of_large_count;
typedef MPI_Aint type_of_size, type_of_address;
typedef const MPI_Aint *type_of_addresses, *type_of_in_addresses;
typedef MPI_Offset type_of_position, *type_of_position_out;

typedef void *type_of_buffer;
typedef const void *type_of_data, *type_of_expected;
typedef const char *type_of_name;
typedef char **type_of_words, ***type_of_argv;

typedef int type_of_peer, type_of_source, type_of_root, type_of_tag, type_of_in_tag, type_of_length,
    type_of_mode, type_of_key, type_of_first, type_of_last, type_of_code, type_of_descriptor;
typedef int *type_of_flag, *type_of_index, *type_of_done, *type_of_codes, *type_of_argc;
typedef const int *type_of_list, *type_of_second_list, *type_of_third_list, *type_of_weights;

typedef MPI_Datatype type_of_type, type_of_in_type, type_of_target_type, *type_of_old_type;
typedef const MPI_Datatype *type_of_types, *type_of_in_types;
typedef MPI_Comm type_of_comm, type_of_other_comm, *type_of_new_comm, *type_of_old_comm;
typedef MPI_Win type_of_window, *type_of_new_window, *type_of_old_window;
typedef MPI_File type_of_file, *type_of_new_file, *type_of_old_file;
typedef MPI_Group type_of_group, type_of_other_group;
typedef MPI_Request type_of_request_value, *type_of_request, *type_of_requests;
typedef const MPI_Request *type_of_request_values;
typedef MPI_Status *type_of_status, *type_of_statuses;
typedef MPI_Message *type_of_message;
typedef MPI_Op type_of_op;
typedef MPI_Errhandler type_of_handler;
typedef MPI_Info type_of_info;
typedef const MPI_Info *type_of_infos;
#if MPI_VERSION >= 4
typedef MPI_Session *type_of_session, type_of_session_value;
#endif

// DECLARED(a, b) is `type_of_a a, type_of_b b`.
#define DECLARED(...) \
    DECLARED_BY_COUNT(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(__VA_ARGS__)
#define DECLARED_BY_COUNT(a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...) DECLARED_##n
#define DECLARED_1(name) type_of_##name name
#define DECLARED_2(name, ...) DECLARED_1(name), DECLARED_1(__VA_ARGS__)
#define DECLARED_3(name, ...) DECLARED_1(name), DECLARED_2(__VA_ARGS__)
#define DECLARED_4(name, ...) DECLARED_1(name), DECLARED_3(__VA_ARGS__)
#define DECLARED_5(name, ...) DECLARED_1(name), DECLARED_4(__VA_ARGS__)
#define DECLARED_6(name, ...) DECLARED_1(name), DECLARED_5(__VA_ARGS__)
#define DECLARED_7(name, ...) DECLARED_1(name), DECLARED_6(__VA_ARGS__)
#define DECLARED_8(name, ...) DECLARED_1(name), DECLARED_7(__VA_ARGS__)
#define DECLARED_9(name, ...) DECLARED_1(name), DECLARED_8(__VA_ARGS__)
#define DECLARED_10(name, ...) DECLARED_1(name), DECLARED_9(__VA_ARGS__)
#define DECLARED_11(name, ...) DECLARED_1(name), DECLARED_10(__VA_ARGS__)
#define DECLARED_12(name, ...) DECLARED_1(name), DECLARED_11(__VA_ARGS__)
#define DECLARED_13(name, ...) DECLARED_1(name), DECLARED_12(__VA_ARGS__)
