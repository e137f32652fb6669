reporter_sources += files('figures.c', 'frames.c', 'heap.c', 'json.c', 'notes.c', 'text.c',
                          'times.c', 'trend.c', 'trend_text.c', 'words.c')
