fathom_adapter(ompt constructs.c ompt.c)
target_link_libraries(adapter_ompt PRIVATE fathom_loader_inside ${CMAKE_DL_LIBS} pthread)

# An adapter leads to one copy of libgomp, and Python's wheels each bring their own.
set(gomp_sources constructs.c gomp.c gomp_tasks.c)
fathom_adapter(gomp ${gomp_sources})
fathom_adapter(gomp2 ${gomp_sources})
fathom_adapter(gomp3 ${gomp_sources})
target_compile_definitions(adapter_gomp3 PRIVATE LAST_COPY)
