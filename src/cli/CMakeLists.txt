fathom_folder(cli USES base loader catalog sources machine profile collect launch analysis render
              EXCLUDE "/(main|pinned/.*|otf2/.*)\\.c$")

# cli_program(NAME FOLDER SOURCES source... [LINKS library...])
function(cli_program name folder)
  cmake_parse_arguments(arg "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE fathom_cli ${arg_LINKS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  fathom_find_bundled_libraries(${name})
  install(TARGETS ${name} DESTINATION ${folder})
endfunction()

cli_program(fathom bin SOURCES main.c)

# Loading hwloc or OTF2 would slow the start of every command, so those that need them are programs
# apart.
if(TARGET fathom_pinned)
  cli_program(fathom-machine libexec SOURCES pinned/main.c pinned/check.c pinned/peak.c
              LINKS fathom_pinned)
endif()
if(TARGET fathom_otf2)
  cli_program(fathom-otf2 libexec SOURCES otf2/main.c LINKS fathom_otf2)
endif()
