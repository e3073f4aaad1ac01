fathom_folder(cli USES base ledger catalog sources machine profile collect analysis render
              EXCLUDE "/(main|hpmcount|older/.*|pinned/.*|otf2/.*)\\.c$")

# Where a package bundles libraries. Unlike RUNPATH, RPATH also serves the libraries' own needs.
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/fathom)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
add_link_options(LINKER:--disable-new-dtags)

function(fathom_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fathom_cli)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(name STREQUAL fathom)
    install(TARGETS ${name} DESTINATION bin)
  else()
    install(TARGETS ${name} DESTINATION bin COMPONENT older_tools)
  endif()
endfunction()

fathom_program(fathom main.c)
fathom_program(hpmcount hpmcount.c)
fathom_program(hpmviz older/hpmviz.c)
fathom_program(ppwrun older/ppwrun.c)

# Loading hwloc would slow the start of every command, so those that need it are a program apart.
if(TARGET fathom_pinned)
  add_executable(fathom-machine pinned/main.c pinned/check.c pinned/peak.c)
  target_link_libraries(fathom-machine PRIVATE fathom_cli fathom_pinned)
  set_target_properties(fathom-machine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  install(TARGETS fathom-machine DESTINATION libexec)
endif()

if(TARGET fathom_otf2)
  add_executable(fathom-otf2 otf2/main.c)
  target_link_libraries(fathom-otf2 PRIVATE fathom_otf2 fathom_cli)
  set_target_properties(fathom-otf2 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  install(TARGETS fathom-otf2 DESTINATION libexec)
endif()

add_subdirectory(older)
