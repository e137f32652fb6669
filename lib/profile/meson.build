section_sources = files('events.c', 'locks.c', 'parts.c', 'section.c', 'section_histogram.c',
                        'section_limits.c', 'section_threads.c', 'section_timeline.c', 'slow.c',
                        'trace.c')
section_sources += files('heap.c', 'order.c', 'origins.c', 'section_stacks.c')
core_sources += section_sources
core_sources += files('catalog.c', 'changes.c', 'control.c', 'dump_file.c', 'live.c', 'live_fold.c',
                      'writer.c')
