if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(foreign neon)
else()
  set(foreign "sse2|avx2|avx512")
endif()
fathom_folder(machine USES base sources LINKS m EXCLUDE "/machine/(pinned/.*|stream|kernels/(${foreign}))\\.c$")

# The kernels are the same in every kind of build.
set(tuned -O2 -fno-sanitize=all -ffp-contract=fast -falign-loops=64)
set_source_files_properties(kernels/sse2.c kernels/neon.c PROPERTIES COMPILE_OPTIONS "${tuned}")
set_source_files_properties(kernels/avx2.c PROPERTIES COMPILE_OPTIONS "${tuned};-mavx2;-mfma")
set_source_files_properties(kernels/avx512.c PROPERTIES COMPILE_OPTIONS "${tuned};-mavx512f")
file(GLOB calibration CONFIGURE_DEPENDS calibration/*.c)
list(FILTER calibration INCLUDE REGEX "/(all_cores|buffer|cycle_clock|events|levels)\\.c$")
set_source_files_properties(${calibration} PROPERTIES COMPILE_OPTIONS "${tuned}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(fathom_machine PRIVATE calibration/x86_kernels.S)
endif()

# It is measured by fathom, which runs no sanitized program translated.
file(GLOB kernels kernels.c kernels/*.c)
list(FILTER kernels EXCLUDE REGEX "/(${foreign})\\.c$")
add_executable(stream stream.c ${kernels})
target_include_directories(stream PRIVATE ${PROJECT_BINARY_DIR}/headers/base
                           ${PROJECT_BINARY_DIR}/headers/machine)
set_target_properties(stream PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fathom)
install(TARGETS stream DESTINATION libexec/fathom)

# What needs hwloc is a library of its own, so that only fathom-machine loads it.
pkg_check_modules(HWLOC IMPORTED_TARGET hwloc>=2)
if(HWLOC_FOUND)
  file(GLOB pinned CONFIGURE_DEPENDS pinned/*.c)
  add_library(fathom_pinned STATIC ${pinned})
  target_link_libraries(fathom_pinned PUBLIC fathom_machine PRIVATE PkgConfig::HWLOC)
else()
  fathom_left_out("fathom peak and fathom mem --check" libhwloc-dev)
endif()
