fathom_folder(catalog USES base LINKS m)
