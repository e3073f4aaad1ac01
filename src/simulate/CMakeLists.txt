fathom_folder(simulate USES base)

file(GLOB inside CONFIGURE_DEPENDS *.c)
fathom_folder_inside(simulate SOURCES ${inside})
