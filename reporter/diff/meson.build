reporter_sources += files('barrier_runs.c', 'barriers.c', 'diff.c', 'diff_json.c', 'diff_text.c',
                          'heap.c', 'heap_runs.c', 'heap_views.c', 'inversions.c', 'lock_runs.c',
                          'locks.c', 'locks_views.c', 'matching.c', 'noise.c', 'rules.c', 'runs.c')
