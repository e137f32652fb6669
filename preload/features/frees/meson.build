measure_sources += files('frees.c', 'watched.c')
