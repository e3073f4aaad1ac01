# The agent, which is preloaded into native processes. It starts before all other libraries, to take
# itself out of the environment, and binds at once, since it runs on small stacks.
file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
add_library(fathom_agent MODULE ${sources})
fathom_publish_headers(fathom_agent runtime)
target_link_libraries(fathom_agent PRIVATE fathom_ledger_writer ${CMAKE_DL_LIBS} pthread)
target_link_options(fathom_agent PRIVATE "LINKER:-z,initfirst,-z,now,-z,defs,-z,noexecstack")
set_target_properties(fathom_agent PROPERTIES PREFIX "" OUTPUT_NAME fathom-agent
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fathom)
install(TARGETS fathom_agent LIBRARY DESTINATION libexec/fathom)
