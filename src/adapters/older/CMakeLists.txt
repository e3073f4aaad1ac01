# older_library(NAME SOURCES source... [ALIASES name...]): lib/libNAME.so, which programs link.
function(older_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;ALIASES" ${ARGN})
  add_library(${name} SHARED ${arg_SOURCES})
  fathom_own_code(${name})
  fathom_publish_headers(${name} adapters)
  # Loops must not become calls of the C library, whose instructions would be counted.
  target_compile_options(${name} PRIVATE -fno-builtin)
  target_link_libraries(${name} PRIVATE fathom_runtime)
  target_link_options(${name} PRIVATE "LINKER:-z,defs,-Bsymbolic-functions")
  set_target_properties(${name} PROPERTIES SOVERSION 1 INSTALL_RPATH $ORIGIN
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  install(TARGETS ${name} LIBRARY DESTINATION lib COMPONENT older_tools)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  foreach(alias ${arg_ALIASES})
    file(CREATE_LINK lib${name}.so.1 ${PROJECT_BINARY_DIR}/lib/lib${alias}.so SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/lib/lib${alias}.so DESTINATION lib COMPONENT older_tools)
  endforeach()
endfunction()

older_library(hpm SOURCES tool.c sections.c libhpm.c ALIASES hpm_r hpc hpc_r pmapi)
set(headers libhpm.h libhpm.H libhpc.h f_hpm.h f_hpm_i8.h f_hpc.h)

if(XML_FOUND)
  older_library(pshwpc SOURCES tool.c counting.c pshwpc.c perfsuite.c ALIASES pshwpc_r)
  older_library(perfsuite SOURCES perfsuite.c ALIASES perfsuite_r)
  list(APPEND headers pshwpc.h perfsuite.h fperfsuite.h)
endif()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
foreach(header ${headers})
  configure_file(${PROJECT_SOURCE_DIR}/include/${header} ${PROJECT_BINARY_DIR}/include COPYONLY)
  install(FILES ${PROJECT_SOURCE_DIR}/include/${header} DESTINATION include COMPONENT older_tools)
endforeach()
