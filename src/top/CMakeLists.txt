pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
fathom_folder(top USES isa symbols collect cli LINKS PkgConfig::JANSSON m ${CMAKE_DL_LIBS}
              EXCLUDE "/(main|veperf|screen/.*|server)\\.c$")

add_executable(veperf veperf.c)
set_target_properties(veperf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS veperf DESTINATION bin COMPONENT older_tools)

# Loading ncurses and an HTTP server would slow the start of every command, so this one is a program
# apart.
add_executable(fathom-top main.c)
set_target_properties(fathom-top PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
install(TARGETS fathom-top DESTINATION libexec)

foreach(program veperf fathom-top)
  target_link_libraries(${program} PRIVATE fathom_top)
  fathom_find_bundled_libraries(${program})
endforeach()

pkg_check_modules(NCURSES IMPORTED_TARGET ncursesw)
if(NCURSES_FOUND)
  file(GLOB screen_sources CONFIGURE_DEPENDS screen/*.c)
  target_sources(fathom-top PRIVATE ${screen_sources})
  target_link_libraries(fathom-top PRIVATE PkgConfig::NCURSES)
else()
  fathom_left_out("the full-screen view of fathom top" libncurses-dev)
endif()
pkg_check_modules(MICROHTTPD IMPORTED_TARGET libmicrohttpd>=0.9.71)
if(MICROHTTPD_FOUND)
  target_sources(fathom-top PRIVATE server.c)
  target_link_libraries(fathom-top PRIVATE PkgConfig::MICROHTTPD pthread)
else()
  fathom_left_out("fathom top --listen" libmicrohttpd-dev)
endif()
target_compile_definitions(fathom-top PRIVATE HAS_NCURSES=$<BOOL:${NCURSES_FOUND}>
                           HAS_MICROHTTPD=$<BOOL:${MICROHTTPD_FOUND}>)
