if(NOT ZYDIS_LIBRARY)
  return()
endif()

# What is said of single instructions, as a hosted library for its tests.
add_library(fathom_exact STATIC x86/describe.c x86/shapes.c)
fathom_publish_headers(fathom_exact exact)
target_link_libraries(fathom_exact PUBLIC fathom_isa fathom_ledger)

# The translator is a static program of its own, which loads the measured one.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
add_executable(fathom-exact ${sources})
fathom_publish_headers(fathom-exact exact)
fathom_freestanding(fathom-exact)
target_compile_options(fathom-exact PRIVATE -flto -fcf-protection=none -fno-asynchronous-unwind-tables)
# Its loops must not be turned into calls of themselves.
set_source_files_properties(freestanding.c PROPERTIES COMPILE_OPTIONS "-fno-builtin;-fno-lto")
target_link_libraries(fathom-exact PRIVATE fathom_loader_inside)
target_link_options(fathom-exact PRIVATE -flto -flto-partition=one -fno-asynchronous-unwind-tables -static-pie -nostdlib -Wl,-z,norelro,-z,noseparate-code)
set_target_properties(fathom-exact PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                              ${PROJECT_BINARY_DIR}/libexec/fathom)
install(TARGETS fathom-exact DESTINATION libexec/fathom)
