reporter_sources += files('breakdown.c', 'by.c', 'copies.c', 'coverage.c', 'distribution.c',
                          'filter.c', 'imbalance.c', 'inputs.c', 'live_state.c', 'measuring.c',
                          'merge.c', 'namesakes.c', 'net.c', 'profile.c', 'rates.c', 'ratios.c',
                          'recorded.c', 'remarks.c', 'sources.c', 'stats.c', 'timeline.c',
                          'totals.c')
reporter_sources += files('barrier_ranks.c', 'barrier_rows.c', 'barrier_threads.c', 'barriers.c',
                          'stragglers.c')
