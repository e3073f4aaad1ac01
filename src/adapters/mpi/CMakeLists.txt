# One adapter for each ABI, from the same sources. Only MPI's headers are used, and for the standard
# ABI not even those.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/unknown\\.c$")

function(mpi_adapter name)
  fathom_adapter(${name} ${sources})
  target_include_directories(adapter_${name} SYSTEM PRIVATE ${ARGN})
  target_compile_definitions(adapter_${name} PRIVATE CHECK_DECLARATIONS=$<BOOL:${FATHOM_TESTS}>)
  # A call of libc's memcpy would count as the program's instructions.
  target_compile_options(adapter_${name} PRIVATE -fno-builtin)
endfunction()

fathom_adapter(mpi-unknown unknown.c)
mpi_adapter(mpi-abi)
target_compile_definitions(adapter_mpi-abi PRIVATE STANDARD_ABI)

if(NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(OPENMPI ompi-c)
  pkg_check_modules(MPICH mpich)
endif()
if(OPENMPI_FOUND)
  mpi_adapter(openmpi ${OPENMPI_INCLUDE_DIRS})
else()
  fathom_left_out("the adapter for Open MPI" libopenmpi-dev)
endif()
if(MPICH_FOUND)
  mpi_adapter(mpich ${MPICH_INCLUDE_DIRS})
else()
  fathom_left_out("the adapter for MPICH and the MPIs derived from it" libmpich-dev)
endif()

set(FATHOM_MPICC "" CACHE FILEPATH "The C compiler of a further MPI to build an adapter for")
if(FATHOM_MPICC)
  # A program that it links tells where its mpi.h is, and which library it needs.
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe)
  file(WRITE ${probe}.c "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }\n")
  execute_process(COMMAND ${FATHOM_MPICC} -MD -MF ${probe}.d ${probe}.c -o ${probe}
                  RESULT_VARIABLE failure)
  if(failure)
    message(FATAL_ERROR "FATHOM_MPICC: ${FATHOM_MPICC} cannot build an MPI program (${failure})")
  endif()
  file(READ ${probe}.d headers)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${probe} OUTPUT_VARIABLE needs)
  string(REGEX MATCH "([^ \n]+)/mpi\\.h" _ "${headers}")
  mpi_adapter(mpi-custom ${CMAKE_MATCH_1})
  if(NOT needs MATCHES "NEEDED +(libmpi[^\n]*)")
    message(FATAL_ERROR "FATHOM_MPICC: ${FATHOM_MPICC} links no shared library named libmpi*")
  endif()
  target_compile_definitions(adapter_mpi-custom PRIVATE ONLY_LIBRARY="${CMAKE_MATCH_1}")
  # Its predefined handles may be variables of the library.
  target_link_options(adapter_mpi-custom PRIVATE "LINKER:-z,undefs")
endif()
