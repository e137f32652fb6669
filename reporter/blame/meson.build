reporter_sources += files('findings.c', 'findings_allocation.c', 'findings_latency.c',
                          'findings_locks.c', 'findings_views.c', 'futex_locks.c', 'json_parts.c',
                          'limit_notes.c', 'lock_entries.c', 'lock_gain.c', 'lock_survey.c', 'missing_sets.c',
                          'lock_names.c', 'locks.c', 'locks_caveats.c', 'locks_gather.c',
                          'locks_json.c', 'locks_text.c', 'locks_verdict.c', 'slow.c', 'slow_views.c', 'stuck.c',
                          'stuck_views.c')
reporter_sources += files('findings_order.c', 'inversions.c', 'inversions_views.c')
reporter_sources += files('findings_glibc.c', 'findings_unexplained.c', 'glibc_locks.c')
