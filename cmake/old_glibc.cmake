# Builds against glibc 2.28, with the compiler and the libraries that scripts/sysroot has gathered:
#   cmake -S . -B BUILD --toolchain cmake/old_glibc.cmake -DFATHOM_SYSROOT=FOLDER

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FATHOM_SYSROOT)
set(CMAKE_C_COMPILER ${FATHOM_SYSROOT}/bin/x86_64-conda-linux-gnu-gcc CACHE FILEPATH "")
set(CMAKE_C_FLAGS_INIT "-isystem ${FATHOM_SYSROOT}/include")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--as-needed,-rpath-link,${FATHOM_SYSROOT}/lib")

set(CMAKE_FIND_ROOT_PATH ${FATHOM_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${FATHOM_SYSROOT}/lib/pkgconfig)
unset(ENV{PKG_CONFIG_PATH})
