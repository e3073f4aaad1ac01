fathom_folder(cpython USES base)

fathom_folder_inside(cpython SOURCES layout.c objects.c own_line.c stack.c)
