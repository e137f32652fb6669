reporter_sources += files('lock_tallies.c', 'lock_views.c', 'recent.c', 'recent_heap.c',
                          'recent_locks.c', 'screen.c', 'watch.c', 'watch_views.c')
reporter_deps += dependency('ncursesw')
