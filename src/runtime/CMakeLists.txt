# fathom_own_code(TARGET): a library that programs load. Its instructions are not counted, and it
# binds at once, so that the dynamic linker never works inside a measurement. The collector
# knows the copy of it in a container by its build id.
function(fathom_own_code target)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/runtime/own_code.c)
  target_link_options(${target} PRIVATE "LINKER:-z,now,-z,nodelete,-z,noexecstack,--build-id")
endfunction()

# The agent, which is preloaded into native processes. It starts before all other libraries, to take
# itself out of the environment, and binds at once, since it runs on small stacks.
file(GLOB agent_sources CONFIGURE_DEPENDS agent/*.c agent/*.S)
add_library(fathom_agent MODULE ${agent_sources})
fathom_publish_headers(fathom_agent runtime)
# Time in mmap is to be shown as that, and not under the names of the functions that are inlined.
set_source_files_properties(agent/memory_calls.c PROPERTIES COMPILE_OPTIONS -g0)
target_link_libraries(fathom_agent PRIVATE fathom_loader_inside ${CMAKE_DL_LIBS} pthread)
target_link_options(fathom_agent PRIVATE
                    "LINKER:-z,initfirst,-z,now,-z,defs,-z,noexecstack,--build-id")
set_target_properties(fathom_agent PROPERTIES PREFIX "" OUTPUT_NAME fathom-agent
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fathom)
install(TARGETS fathom_agent LIBRARY DESTINATION libexec/fathom)

# libfathom, from every other subfolder. Adapters link it, and so see these headers.
file(GLOB library_sources CONFIGURE_DEPENDS */*.c */*.S)
list(REMOVE_ITEM library_sources ${agent_sources})
add_library(fathom_runtime SHARED ${library_sources} agent/patch.c agent/patch_jump.S)
fathom_own_code(fathom_runtime)
# The compiler must not turn a loop into a call of libc, which exact counts would include.
target_compile_options(fathom_runtime PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-builtin>)
foreach(folder base isa simulate cpython ledger loader runtime)
  fathom_publish_headers(fathom_runtime ${folder})
endforeach()
target_include_directories(fathom_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fathom_runtime PRIVATE fathom_loader_inside ${CMAKE_DL_LIBS} pthread)
# Call paths come from an unwinder of its own, so that programs need not load libgcc_s.
target_link_options(fathom_runtime PRIVATE -static-libgcc)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libfathom.map)
target_link_options(fathom_runtime PRIVATE
                    "LINKER:-z,defs,-Bsymbolic,--version-script=${version_script}")
set_target_properties(fathom_runtime PROPERTIES OUTPUT_NAME fathom SOVERSION 1
                      LINK_DEPENDS ${version_script}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS fathom_runtime LIBRARY DESTINATION lib)
