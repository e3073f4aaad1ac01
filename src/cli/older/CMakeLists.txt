# Programs of their own, so that `fathom` starts without libxml2.
function(older_program name folder)
  cmake_parse_arguments(arg "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE fathom_cli ${arg_LINKS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${name} DESTINATION ${folder} COMPONENT older_tools)
endfunction()

older_program(fathom-libhpm libexec SOURCES main_libhpm.c helper.c report_file.c)

if(TARGET fathom_perfsuite)
  set(writing perfsuite_file.c report_file.c LINKS fathom_perfsuite)
  older_program(fathom-perfsuite libexec SOURCES main_perfsuite.c helper.c ${writing})
  older_program(psrun bin SOURCES main_psrun.c ${writing})
  older_program(psprocess bin SOURCES main_psprocess.c LINKS fathom_perfsuite)
endif()
