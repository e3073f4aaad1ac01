# Before glibc 2.34, threads, timers and dlopen are in libraries of their own.
fathom_folder(base LINKS pthread rt ${CMAKE_DL_LIBS})
