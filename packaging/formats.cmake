# Read by CPack for each format. Each has two packages, so that the older tools' names can be left out.
set(older_summary "fathom under the names of the HPM Toolkit, PerfSuite, veperf and PPW")
set(version ${CPACK_PACKAGE_VERSION})
set(glibc 2.28)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_FATHOM_PACKAGE_NAME fathom)
set(CPACK_DEBIAN_FATHOM_PACKAGE_DEPENDS "libc6 (>= ${glibc})")
set(CPACK_DEBIAN_OLDER_PACKAGE_NAME fathom-older-tools)
set(CPACK_DEBIAN_OLDER_DESCRIPTION ${older_summary})
set(CPACK_DEBIAN_OLDER_PACKAGE_DEPENDS "fathom (= ${version})")

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    /usr/lib/cmake /usr/lib/pkgconfig /usr/libexec /usr/share/bash-completion
    /usr/share/bash-completion/completions /usr/share/man /usr/share/man/man1
    /usr/share/modulefiles /usr/share/zsh /usr/share/zsh/site-functions)
set(CPACK_RPM_FATHOM_PACKAGE_NAME fathom)
set(CPACK_RPM_FATHOM_PACKAGE_REQUIRES "libc.so.6(GLIBC_${glibc})(64bit)")
set(CPACK_RPM_OLDER_PACKAGE_NAME fathom-older-tools)
set(CPACK_RPM_OLDER_PACKAGE_SUMMARY ${older_summary})
set(CPACK_RPM_OLDER_PACKAGE_REQUIRES "fathom = ${version}")

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_ARCHIVE_FATHOM_FILE_NAME fathom-${version}-linux-${CPACK_FATHOM_PROCESSOR})
set(CPACK_ARCHIVE_OLDER_FILE_NAME fathom-older-tools-${version}-linux-${CPACK_FATHOM_PROCESSOR})
if(CPACK_GENERATOR STREQUAL TGZ)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
