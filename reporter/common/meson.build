reporter_sources += files('files.c', 'memory.c', 'terminal.c', 'text.c', 'units.c')
