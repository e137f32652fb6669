reporter_sources += files('figures.c', 'frames.c', 'heap.c', 'json.c', 'notes.c', 'times.c')
