pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
fathom_folder(profile USES base LINKS PkgConfig::SQLITE)

# SQLite stores the text of the schema and parses it at every opening, so comments stay out.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schema.sql views.sql)
file(READ schema.sql tables)
file(READ views.sql views)
string(REGEX REPLACE "--[^\n]*" "" sql "${tables}${views}")
string(REGEX REPLACE "[ \n]+" " " sql "${sql}")
configure_file(schema.c.in schema.c @ONLY)
target_sources(fathom_profile PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/schema.c)
