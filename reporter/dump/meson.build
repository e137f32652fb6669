reporter_sources += files('call_records.c', 'clock_record.c', 'fields.c', 'heap_records.c',
                          'identities.c', 'lines.c', 'order_records.c', 'original.c', 'parser.c',
                          'process_records.c', 'scan.c', 'stream.c')
reporter_deps += [dependency('zlib'), dependency('libzstd')]
