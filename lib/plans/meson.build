core_sources += files('cache.c', 'entry.c', 'move.c')
