fathom_folder(analysis USES profile catalog)
