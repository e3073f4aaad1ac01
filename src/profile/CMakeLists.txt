pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
fathom_folder(profile USES base LINKS PkgConfig::SQLITE PkgConfig::ZLIB EXCLUDE "/run_sql\\.c$")

if(CMAKE_CROSSCOMPILING)
  find_program(run_sql sqlite3 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
else()
  add_executable(fathom_run_sql run_sql.c)
  target_link_libraries(fathom_run_sql PRIVATE PkgConfig::SQLITE)
  set(run_sql fathom_run_sql)
endif()

# Tests that make profiles by hand start from this schema.sql too.
set(schema ${CMAKE_CURRENT_BINARY_DIR}/schema.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             format.h schema.sql.in tables.def tables_begin.def views.sql)
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -P -undef -I${PROJECT_SOURCE_DIR}/src
                        -x c ${CMAKE_CURRENT_SOURCE_DIR}/schema.sql.in
                OUTPUT_VARIABLE tables COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "\\([ \n]*, *" "(" tables "${tables}")
string(REGEX REPLACE "[ \n]+," "," tables "${tables}")
file(CONFIGURE OUTPUT ${schema} CONTENT "${tables}")

file(READ format.h format)
string(REGEX MATCHALL "X\\([A-Z_]+, [a-z_]+" common_counts "${format}")
list(TRANSFORM common_counts REPLACE ".* (.*)" "WHEN '\\1' THEN \\1" OUTPUT_VARIABLE cases)
list(TRANSFORM common_counts REPLACE ".* (.*)" "('\\1')" OUTPUT_VARIABLE names)
list(JOIN cases " " common_count_cases)
list(JOIN names ", " common_count_names)
file(READ views.sql views)
string(CONFIGURE "${views}" views @ONLY)
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/views.sql CONTENT "${views}")

# SQLite stores the text of the schema and parses it at every opening, so comments stay out.
string(REGEX REPLACE "--[^\n]*" "" sql "${tables}${views}")
string(REGEX REPLACE "[ \n]+" " " sql "${sql}")

set(template ${CMAKE_CURRENT_BINARY_DIR}/template.db)
add_custom_command(OUTPUT ${template}
                   COMMAND ${CMAKE_COMMAND} -E rm -f ${template}
                   COMMAND ${run_sql} ${template} "PRAGMA synchronous = OFF;${sql}"
                   DEPENDS ${schema} views.sql VERBATIM)
target_sources(fathom_profile PRIVATE template.S ${template})
set_source_files_properties(template.S PROPERTIES OBJECT_DEPENDS ${template}
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
