reporter_sources += files('breakdown.c', 'by.c', 'copies.c', 'coverage.c', 'distribution.c',
                          'filter.c', 'imbalance.c', 'inputs.c', 'live_state.c', 'merge.c',
                          'namesakes.c', 'profile.c', 'ratios.c', 'recorded.c', 'remarks.c',
                          'sources.c', 'stats.c', 'timeline.c', 'totals.c')
