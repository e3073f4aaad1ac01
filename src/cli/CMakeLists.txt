fathom_folder(cli USES base ledger catalog sources profile collect analysis render
              EXCLUDE "/(main|hpmcount)\\.c$")

function(fathom_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fathom_cli)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  install(TARGETS ${name} DESTINATION bin)
endfunction()

fathom_program(fathom main.c)
fathom_program(hpmcount hpmcount.c)
