fathom_folder(base)
