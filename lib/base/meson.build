core_sources += files('guarded_open.c', 'text.c')
