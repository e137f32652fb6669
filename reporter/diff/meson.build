reporter_sources += files('diff.c', 'diff_json.c', 'diff_text.c', 'matching.c', 'noise.c', 'rules.c', 'runs.c')
reporter_sources += files('inversions.c', 'lock_runs.c', 'locks.c', 'locks_views.c')
