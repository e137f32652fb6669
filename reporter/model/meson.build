reporter_sources += files('barrier_ranks.c', 'barrier_rows.c', 'barrier_threads.c', 'barriers.c',
                          'breakdown.c', 'by.c', 'by_origin.c', 'copies.c', 'coverage.c', 'distribution.c',
                          'filter.c', 'imbalance.c', 'inputs.c', 'live_state.c', 'measuring.c',
                          'merge.c', 'namesakes.c', 'net.c', 'origins.c', 'paths.c',
                          'profile.c', 'rates.c', 'ratios.c',
                          'recorded.c', 'remarks.c', 'sources.c', 'stats.c', 'stragglers.c',
                          'timeline.c', 'totals.c')
