reporter_sources += files('functions.c', 'processes.c', 'settings.c')
