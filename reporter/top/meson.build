reporter_sources += files('recent.c', 'screen.c', 'watch.c', 'watch_views.c')
reporter_sources += files('lock_tallies.c', 'lock_views.c', 'recent_locks.c')
reporter_deps += dependency('ncursesw')
