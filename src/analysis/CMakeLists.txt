fathom_folder(analysis USES isa profile catalog LINKS m)
