fathom_folder(analysis USES profile catalog LINKS m)
