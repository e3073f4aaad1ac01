# One program holds all targets. It lies beside fathom's helpers, so that it finds the data files.
add_executable(fathom-fuzz containers.c fuzz.c generated.c ledgers.c profiles.c
               python.c sysfs.c texts.c)
target_link_libraries(fathom-fuzz PRIVATE fathom_collect fathom_render fathom_perfsuite)
target_compile_definitions(fathom-fuzz PRIVATE FATHOM_DATA_DIR="${PROJECT_SOURCE_DIR}/data")
if(TARGET fathom_otf2)
  target_link_libraries(fathom-fuzz PRIVATE fathom_otf2)
  target_compile_definitions(fathom-fuzz PRIVATE HAS_OTF2)
endif()
set_target_properties(fathom-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)

# The campaign builds with clang, and with -fsanitize=fuzzer-no-link among the compiler's flags.
if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
  target_link_options(fathom-fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fathom-fuzz PRIVATE replay.c)
endif()
