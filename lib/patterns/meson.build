core_sources += files('allocators.c', 'glob.c', 'patterns.c', 'sets.c')
