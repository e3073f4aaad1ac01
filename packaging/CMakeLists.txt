# What is installed beside the programs, and how CPack packs it. `scripts/package` runs CPack.

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
              ${PROJECT_SOURCE_DIR}/LICENSE
        DESTINATION share/doc/fathom)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        DESTINATION share/doc/fathom)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME fathom)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _fathom)
install(FILES modulefile DESTINATION share/modulefiles/fathom RENAME ${PROJECT_VERSION})

if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
                \"${CMAKE_CURRENT_SOURCE_DIR}/man-pages\" \"${PROJECT_BINARY_DIR}\")")
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man/main/ DESTINATION share/man/man1)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
                \"${CMAKE_CURRENT_SOURCE_DIR}/man-pages\" \"${PROJECT_BINARY_DIR}\" older_tools)"
          COMPONENT older_tools)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man/older_tools/ DESTINATION share/man/man1
          COMPONENT older_tools)
endif()

# The packages must work on any distribution, so they bring the libraries that fathom's programs
# need. Until then, the programs find them through this link.
if(FATHOM_SYSROOT)
  file(CREATE_LINK ${FATHOM_SYSROOT}/lib ${PROJECT_BINARY_DIR}/lib/fathom SYMBOLIC)
endif()
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
              \"${CMAKE_CURRENT_SOURCE_DIR}/bundle-libraries\" \"${PROJECT_BINARY_DIR}\"
              \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" \"${FATHOM_SYSROOT}\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_PACKAGE_VENDOR "The fathom authors")
set(CPACK_PACKAGE_CONTACT "The fathom authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "performance toolkit for numerical and parallel programs")
set(CPACK_PACKAGE_DESCRIPTION "fathom tells how fast a program runs, why, and which line to change: on the
unmodified binary, as an ordinary user, with or without hardware counters.")
set(CPACK_PACKAGE_FILE_NAME fathom-${PROJECT_VERSION})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/formats.cmake)
set(CPACK_FATHOM_PROCESSOR ${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
cpack_add_component(main GROUP fathom)
cpack_add_component(libraries GROUP fathom)
cpack_add_component(older_tools GROUP older)
