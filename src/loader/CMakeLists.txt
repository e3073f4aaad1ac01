fathom_folder(loader USES base ledger)

file(GLOB inside CONFIGURE_DEPENDS *.c)
fathom_folder_inside(loader SOURCES ${inside} USES ledger)
