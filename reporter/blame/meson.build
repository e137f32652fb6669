reporter_sources += files('findings.c', 'findings_allocation.c', 'findings_heap.c',
                          'findings_imbalance.c',
                          'findings_latency.c', 'findings_locks.c', 'findings_unexplained.c',
                          'findings_views.c', 'futex_locks.c', 'glibc_locks.c', 'inversions.c',
                          'inversions_views.c', 'json_parts.c', 'limit_notes.c', 'lock_entries.c',
                          'lock_gain.c', 'lock_names.c', 'lock_origins.c', 'lock_survey.c', 'locks.c',
                          'locks_caveats.c', 'locks_gather.c', 'locks_json.c', 'locks_sections.c',
                          'locks_text.c', 'locks_verdict.c', 'missing_sets.c', 'slow.c',
                          'slow_views.c', 'stuck.c', 'stuck_views.c')
