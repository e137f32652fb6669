measure_sources += files('picking.c', 'tallies.c', 'waiting.c')
