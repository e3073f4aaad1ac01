pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
fathom_folder(profile USES base LINKS PkgConfig::SQLITE EXCLUDE "/run_sql\\.c$")

if(CMAKE_CROSSCOMPILING)
  find_program(run_sql sqlite3 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
else()
  add_executable(fathom_run_sql run_sql.c)
  target_link_libraries(fathom_run_sql PRIVATE PkgConfig::SQLITE)
  set(run_sql fathom_run_sql)
endif()

# SQLite stores the text of the schema and parses it at every opening, so comments stay out.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schema.sql views.sql)
file(READ schema.sql tables)
file(READ views.sql views)
string(REGEX REPLACE "--[^\n]*" "" sql "${tables}${views}")
string(REGEX REPLACE "[ \n]+" " " sql "${sql}")

set(template ${CMAKE_CURRENT_BINARY_DIR}/template.db)
add_custom_command(OUTPUT ${template}
                   COMMAND ${CMAKE_COMMAND} -E rm -f ${template}
                   COMMAND ${run_sql} ${template} "PRAGMA synchronous = OFF;${sql}"
                   DEPENDS schema.sql views.sql VERBATIM)
target_sources(fathom_profile PRIVATE template.S ${template})
set_source_files_properties(template.S PROPERTIES OBJECT_DEPENDS ${template}
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
