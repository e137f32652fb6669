reporter_sources += files('call_log.c', 'chrome.c', 'cycles.c', 'folded.c', 'hgrm.c', 'hold_spans.c',
                          'openmetrics.c', 'pprof.c', 'protobuf.c')
reporter_deps += [dependency('zlib', include_type: 'system'), trace_dep]
