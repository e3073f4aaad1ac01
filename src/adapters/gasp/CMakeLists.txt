# A UPC program links this library, and compiles fathom_gasp.upc, which knows the compiler's tags.
add_library(fathom_gasp SHARED gasp.c operations.c user_events.c)
fathom_own_code(fathom_gasp)
fathom_publish_headers(fathom_gasp adapters)
target_link_libraries(fathom_gasp PRIVATE fathom_runtime)
target_link_options(fathom_gasp PRIVATE "LINKER:-z,defs")
set_target_properties(fathom_gasp PROPERTIES OUTPUT_NAME fathom-gasp SOVERSION 1
                      INSTALL_RPATH "$ORIGIN" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS fathom_gasp LIBRARY DESTINATION lib)
install(FILES ${PROJECT_SOURCE_DIR}/include/pupc.h DESTINATION include)
install(FILES fathom_gasp.upc DESTINATION share/fathom)
