# The code of `fathom view`'s page, in share/fathom/view. The source release has it ready in dist/.
# Otherwise it is built in a copy of this folder, so that the source tree stays as it is.
set(view ${PROJECT_BINARY_DIR}/share/fathom/view)
set(work ${CMAKE_CURRENT_BINARY_DIR}/work)
file(MAKE_DIRECTORY ${view})
install(DIRECTORY ${view} DESTINATION share/fathom)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/dist/page.js AND NOT FATHOM_TESTS)
  file(COPY dist/ DESTINATION ${view})
  return()
endif()

foreach(file .npmrc package.json package-lock.json tsconfig.json eslint.config.js)
  configure_file(${file} ${work}/${file} COPYONLY)
endforeach()
file(SHA256 ${work}/package-lock.json lock)
set(installed ${work}/node_modules/${lock}-${FATHOM_TESTS})
find_program(NPM npm NO_CMAKE_FIND_ROOT_PATH)
if(NPM AND NOT EXISTS ${installed})
  if(NOT FATHOM_TESTS)
    set(omit --omit=dev)
  endif()
  # Now and not in the build, since a cluster's nodes may have npm and no network.
  execute_process(COMMAND ${NPM} ci --ignore-scripts --no-audit --no-fund --prefer-offline ${omit}
                  WORKING_DIRECTORY ${work} TIMEOUT 300 RESULT_VARIABLE failed)
  if(NOT failed)
    file(TOUCH ${installed})
  endif()
endif()
if(NOT NPM OR NOT EXISTS ${installed})
  fathom_left_out("fathom view" "npm, with access to its packages")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/* tests/*)
add_custom_command(OUTPUT ${view}/page.js ${view}/page.css
  COMMAND ${CMAKE_COMMAND} -E rm -rf src tests
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/src src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/tests tests
  COMMAND ${NPM} run --silent build
  COMMAND ${CMAKE_COMMAND} -E copy_directory dist ${view}
  DEPENDS ${sources} ${installed} WORKING_DIRECTORY ${work} VERBATIM)
add_custom_target(view ALL DEPENDS ${view}/page.js)
