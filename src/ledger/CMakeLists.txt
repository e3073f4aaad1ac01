fathom_folder(ledger USES base isa simulate cpython)

# The measured process has all but the reader.
file(GLOB inside CONFIGURE_DEPENDS *.c)
fathom_folder_inside(ledger SOURCES ${inside} USES isa simulate cpython)
