fathom_folder(cli USES base ledger catalog sources machine profile collect analysis render
              EXCLUDE "/(main|hpmcount|pinned/.*)\\.c$")

function(fathom_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fathom_cli)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  install(TARGETS ${name} DESTINATION bin)
endfunction()

fathom_program(fathom main.c)
fathom_program(hpmcount hpmcount.c)

# Loading hwloc would slow the start of every command, so those that need it are a program apart.
if(TARGET fathom_pinned)
  add_executable(fathom-machine pinned/main.c pinned/check.c pinned/peak.c)
  target_link_libraries(fathom-machine PRIVATE fathom_cli fathom_pinned)
  set_target_properties(fathom-machine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  install(TARGETS fathom-machine DESTINATION libexec)
endif()
