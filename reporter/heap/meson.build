reporter_sources += files('figures.c', 'frames.c', 'heap.c', 'json.c', 'notes.c', 'text.c',
                          'times.c', 'trend.c', 'words.c')
