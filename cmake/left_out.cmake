# What a build goes without, for want of an optional dependency. `fathom doctor` reads the list.

function(fathom_left_out what package)
  set_property(GLOBAL APPEND_STRING PROPERTY fathom_left_out
               "${what}: install ${package}, and build fathom again\n")
endfunction()

# After every folder has had its say.
function(fathom_write_left_out)
  get_property(lines GLOBAL PROPERTY fathom_left_out)
  set(list ${PROJECT_BINARY_DIR}/share/fathom/left-out.txt)
  file(WRITE ${list} "${lines}")
  install(FILES ${list} DESTINATION share/fathom)
  if(lines)
    message(NOTICE "This build leaves out:\n${lines}")
  endif()
endfunction()
