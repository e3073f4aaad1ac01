fathom_folder(catalog USES base LINKS m)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/fathom)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data ${PROJECT_BINARY_DIR}/share/fathom/data SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/data DESTINATION share/fathom)
