reporter_sources += files('breakdown.c', 'distribution.c', 'filter.c', 'imbalance.c', 'inputs.c',
                          'live_state.c', 'merge.c', 'namesakes.c', 'profile.c', 'ratios.c', 'recorded.c', 'totals.c', 'remarks.c',
                          'sources.c', 'stats.c', 'timeline.c')
