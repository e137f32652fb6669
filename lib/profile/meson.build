section_sources = files('section.c', 'section_extras.c', 'section_limits.c', 'section_slow.c',
                        'section_threads.c', 'section_timeline.c')
core_sources += files('catalog.c', 'control.c', 'dump_file.c', 'live.c', 'live_fold.c', 'writer.c') + section_sources
